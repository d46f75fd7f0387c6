"""What a dry run and the advice promise is what a repair then does."""

import os
import re

import pytest

from support.files import KIB, MIB, contents_of, give_to, invert_byte, write_at, zero
from support.needs import needs_root
from support.program import NOBODY
from support.registry import Registry


def leave_copy(store, blob, length):
    """As a repair does that has fetched this much."""
    copy = store.path / ".blobcheck/work" / blob.path.name
    copy.parent.mkdir(parents=True)
    copy.write_bytes(blob.data[:length].ljust(len(blob.data), b"\0"))
    zero(blob.path)


DAMAGE = {
    "missing": lambda _, blob: blob.path.unlink(),
    "misnamed": lambda _, blob: blob.path.rename(blob.path.with_name("data")),
    "zero-filled": lambda _, blob: zero(blob.path),
    "a hole": lambda _, blob: write_at(blob.path, MIB, bytes(64 * KIB)),
    "a flipped byte": lambda _, blob: invert_byte(blob.path, 5 * MIB),
    "truncated": lambda _, blob: os.truncate(blob.path, 5 * MIB),
    "oversized": lambda _, blob: blob.path.write_bytes(blob.data + b"more"),
    "half fetched": lambda store, blob: leave_copy(store, blob, 5 * MIB),
    "fetched and not installed": lambda store, blob: leave_copy(store, blob, len(blob.data)),
}


def as_done(plan):
    for planned, done in [
        (r"would fetch all of its (.*) from", r"fetched \1 of its \1 from"),
        (r"would fetch (.*), and all of it if that is not enough", r"fetched \1"),
        (r"would copy it from", "copied from"),
        (r"would truncate a copy of it to", "truncated to"),
    ]:
        plan = re.sub(planned, done, plan)
    return plan


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("history", ["never checked", "checked while intact", "quarantined"])
def test_a_dry_run_changes_and_fetches_nothing_and_predicts_what_the_repair_then_does(
    blobcheck, store, damage, history
):
    def repair(*options):
        findings = blobcheck.report("repair", store, "--insecure", *options).findings
        (action,) = [f["action"] for f in findings if f["path"] == blob.name]
        return action

    with Registry() as registry:
        blob = registry.publish(store.add_model(host=registry.host, size=9 * MIB)).weights
        if history == "checked while intact":
            blobcheck.run(store)
        DAMAGE[damage](store, blob)
        if history == "quarantined":
            blobcheck.run(store, "--quarantine")
        before = contents_of(store.path)
        plan = repair("--dry-run")
        assert (contents_of(store.path), registry.bytes_sent) == (before, 0)
        assert plan.startswith("would ")
        assert repair() == as_done(plan)
    assert blob.path.read_bytes() == blob.data


@needs_root
@pytest.mark.parametrize("link_is_refused", [True, False])
def test_advice_names_the_real_path_only_where_root_refuses_the_symlink_to_the_store(
    blobcheck, store, scratch, link_is_refused
):
    blob = store.add_model().weights
    blob.path.write_bytes(blob.data + b"more")
    link = scratch / "link"
    link.symlink_to(store.path)
    os.lchown(link, NOBODY, NOBODY)
    if not link_is_refused:
        give_to(NOBODY, store.path)
    (command,) = blobcheck.report(link).commands
    assert command == ["blobcheck", "repair", str(store.path if link_is_refused else link)]
    if link_is_refused:
        assert blobcheck.report("repair", link).commands == [command]
    assert blobcheck.report(*command[1:]).verdict == "clean"
