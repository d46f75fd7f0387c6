"""Repair: its sources, what it fetches, and what it leaves in a store."""

import os
import shutil
import signal
import threading
import time

import pytest

from support.faults import failing
from support.files import (
    KIB,
    MIB,
    contents_of,
    fill_disk,
    give_to,
    invert_byte,
    write_at,
    zero,
)
from support.needs import needs_root, tool
from support.ollama_store import Store
from support.program import NOBODY, PATIENCE
from support.terminal import Terminal


@pytest.fixture
def model(store, registry):
    return registry.publish(store.add_model(host=registry.host, size=MIB))


def repair(blobcheck, store, model, *args, **options):
    report = blobcheck.report("repair", store, "--insecure", *args, **options)
    assert report.verdict == "clean", report.findings
    for blob in (model.config, model.weights, model.template):
        assert blob.path.read_bytes() == blob.data
    assert not list(store.path.glob(".blobcheck/work/*"))
    return report


def test_only_a_hole_is_asked_for_by_digest_and_the_original_ends_in_quarantine(
    blobcheck, store, registry, model
):
    write_at(model.weights.path, 5000, bytes(20_000))
    damaged = model.weights.path.read_bytes()
    report = repair(blobcheck, store, model)
    assert [seen.path for seen in registry.requests] == [
        f"/v2/test/tiny/blobs/{model.weights.digest}"
    ]
    assert report.store["bytes_fetched"] == registry.bytes_sent <= 20_000 + 8 * KIB
    assert (store.path / report.finding("zero-ranges")["quarantined_to"]).read_bytes() == damaged
    assert report.commands == []


def test_a_terminal_shows_the_download_its_cost_and_the_reminder_to_restart(
    blobcheck, store, registry, model
):
    os.truncate(model.weights.path, MIB - 64 * KIB)
    is_shown = threading.Event()
    registry.answer = lambda request: (is_shown.wait(PATIENCE), registry.serve(request))
    with Terminal(blobcheck, "repair", store, "--insecure") as terminal:
        terminal.wait_for("downloading")
        is_shown.set()
        assert terminal.wait() == 0
    text = " ".join(terminal.screen.split())
    assert "fetched 64" in text and "of its 1" in text and "restart" in text.lower()


@pytest.mark.parametrize("offset", [0, 4 * MIB - 1, 4 * MIB, 9 * MIB - 1])
def test_a_changed_byte_in_a_known_blob_costs_one_segment_even_beside_its_own_zeros(
    blobcheck, store, registry, offset
):
    weights = (b"weights!" * (120 * KIB) + bytes(64 * KIB)) * 9
    model = registry.publish(store.add_model(host=registry.host, weights=weights))
    blobcheck.run(store)
    invert_byte(model.weights.path, offset)
    repair(blobcheck, store, model)
    assert registry.bytes_sent <= 4 * MIB


@pytest.mark.parametrize("later", [b"short", bytes(MIB)], ids=["short", "zeros"])
@pytest.mark.parametrize("options", [[], ["--quarantine"]], ids=["in place", "in quarantine"])
def test_an_older_copy_in_quarantine_is_patched_if_it_has_more_to_save(
    blobcheck, store, registry, model, later, options
):
    write_at(model.weights.path, 0, bytes(8 * KIB))
    blobcheck.run(store, "--quarantine")
    model.weights.path.write_bytes(later)
    blobcheck.run(store, *options)
    repair(blobcheck, store, model)
    assert registry.bytes_sent <= 16 * KIB


def test_a_short_copy_in_quarantine_is_not_preferred_to_a_blob_with_a_hole(
    blobcheck, store, registry, model
):
    os.truncate(model.weights.path, 5)
    blobcheck.run(store, "--quarantine")
    model.weights.path.write_bytes(bytes(8 * KIB) + model.weights.data[8 * KIB :])
    repair(blobcheck, store, model)
    assert registry.bytes_sent <= 16 * KIB


def test_a_dry_run_prints_the_plan_and_neither_writes_nor_connects(
    blobcheck, store, registry, model
):
    os.truncate(model.weights.path, MIB - 64 * KIB)
    before = contents_of(store.path)
    report = blobcheck.report("repair", store, "--insecure", "--dry-run", "--quarantine")
    assert report.finding("truncated")["action"].startswith("would fetch 64")
    assert (contents_of(store.path), registry.requests) == (before, [])


def test_from_finds_an_intact_file_under_any_name_before_the_network_and_leaves_it_alone(
    blobcheck, scratch, store, registry, model
):
    backup = scratch / "backup"
    (backup / "deep").mkdir(parents=True)
    (backup / model.weights.path.name).write_bytes(model.weights.data[::-1])
    (backup / "deep/weights.gguf").write_bytes(model.weights.data)
    (backup / "deep/loop").symlink_to(backup)
    os.mkfifo(backup / "pipe")
    before = contents_of(backup)
    zero(model.weights.path)
    repair(blobcheck, store, model, "--from", backup)
    assert (contents_of(backup), registry.requests) == (before, [])
    assert model.weights.path.stat().st_nlink == 1


def test_a_symlink_out_of_the_store_is_replaced_and_its_target_left_alone(
    blobcheck, scratch, store, model
):
    outside = model.weights.path.rename(scratch / "outside")
    model.weights.path.symlink_to(outside)
    zero(outside)
    repair(blobcheck, store, model)
    assert outside.read_bytes() == bytes(MIB)


@needs_root
def test_a_new_file_has_the_owner_and_mode_of_the_old_one_or_else_of_its_directory(
    blobcheck, store, model
):
    zero(model.weights.path)
    model.weights.path.chmod(0o640)
    model.template.path.unlink()
    give_to(NOBODY, store.path)
    repair(blobcheck, store, model, umask=0o077)
    assert {(p.stat().st_uid, p.stat().st_gid) for p in store.path.rglob("*")} == {(NOBODY, NOBODY)}
    modes = [blob.path.stat().st_mode & 0o777 for blob in (model.weights, model.template)]
    assert modes == [0o640, 0o644]


def test_a_full_disk_is_reported_before_anything_is_fetched_and_room_lets_the_repair_succeed(
    blobcheck, scratch, mount, registry
):
    store = Store(mount(scratch / "small", "size=3m") / "models")
    model = registry.publish(store.add_model(host=registry.host, size=MIB))
    write_at(model.weights.path, 0, bytes(8 * KIB))
    filler = fill_disk(store.path.parent)
    before = contents_of(store.path)
    report = blobcheck.report("repair", store, "--insecure")
    assert "not enough space" in report.finding("zero-ranges")["action"]
    assert (contents_of(store.path), registry.requests) == (before, [])
    assert ["repair" in command for command in report.commands] == [True]
    filler.unlink()
    repair(blobcheck, store, model)


def test_a_disk_that_fills_during_the_download_is_reported_and_changes_no_blob(
    blobcheck, scratch, mount, registry
):
    store = Store(mount(scratch / "small", "size=3m") / "models")
    model = registry.publish(store.add_model(host=registry.host, size=MIB))
    zero(model.weights.path)
    registry.answer_first(1, lambda r: (fill_disk(store.path.parent), registry.serve(r)))
    report = blobcheck.report("repair", store, "--insecure")
    assert "No space left" in report.finding("zero-filled")["action"]
    assert model.weights.path.read_bytes() == bytes(MIB)
    (store.path.parent / "filler").unlink()
    repair(blobcheck, store, model)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT], ids=lambda stop: stop.name)
def test_a_repair_stopped_in_mid_download_changes_no_blob_and_the_next_fetches_only_the_rest(
    blobcheck, store, registry, model, stop
):
    zero(model.weights.path)
    registry.answer_first(1, lambda r: registry.serve(r, cut_at=768 * KIB, stall=True))
    copy = store.path / ".blobcheck/work" / model.weights.path.name
    with blobcheck.start("repair", store, "--insecure") as process:
        give_up = time.monotonic() + PATIENCE
        while not (copy.exists() and copy.read_bytes().startswith(model.weights.data[: 768 * KIB])):
            assert process.poll() is None and time.monotonic() < give_up
            time.sleep(0.01)
        process.send_signal(stop)
        process.communicate(timeout=PATIENCE)
    assert model.weights.path.read_bytes() == bytes(MIB)
    assert repair(blobcheck, store, model).store["bytes_fetched"] <= 260 * KIB


def with_manifest_as_blob(store, model, tie):
    """Moves the model to manifests-v2/, and gives its tag and its manifest's blob."""
    blob = store.add_blob(model.manifest.read_bytes())
    below = str(model.manifest.relative_to(store.path / "manifests"))
    tag = store.path / "manifests-v2" / below.replace(":", "%3A")
    tag.parent.mkdir(parents=True)
    model.manifest.unlink()
    TIES[tie](blob.path, tag)
    return tag, blob


TIES = {
    "link": lambda blob, tag: tag.symlink_to(os.path.relpath(blob, tag.parent)),
    "hard link": os.link,
    "copy": shutil.copy,
}


@pytest.mark.parametrize("tie", TIES)
def test_a_corrupt_manifest_blob_is_repaired_with_its_tag_and_then_the_blobs_that_it_references(
    blobcheck, store, model, tie
):
    tag, blob = with_manifest_as_blob(store, model, tie)
    for path in (tag, blob.path, model.weights.path):
        zero(path)
    assert repair(blobcheck, store, model).models == {model.name: "ok"}
    assert tag.read_bytes() == blob.path.read_bytes() == blob.data
    assert (tag.is_symlink(), tag.samefile(blob.path)) == (tie == "link", tie != "copy")


def test_a_damaged_manifest_blob_is_repaired_from_the_intact_copy_that_is_its_tag(
    blobcheck, store, model
):
    _, blob = with_manifest_as_blob(store, model, "copy")
    zero(blob.path)
    repair(blobcheck, store, model, "--offline")
    assert blob.path.read_bytes() == blob.data


def test_an_empty_answer_for_a_manifest_of_unknown_size_is_refused(
    blobcheck, store, registry, model
):
    _, blob = with_manifest_as_blob(store, model, "link")
    blob.path.unlink()
    registry.answer_first(20, lambda request: request.reply(200))
    report = blobcheck.report("repair", store, "--insecure")
    assert "wrong digest" in report.finding("missing")["action"]
    assert len(registry.requests) == 3  # One for each route.


@pytest.mark.parametrize("tie", TIES)
@pytest.mark.parametrize("calls", ["fsync,fdatasync", "/^rename", "/^link"])
def test_a_kill_at_any_step_leaves_every_name_with_its_old_or_new_bytes_and_the_next_run_ends_it(
    blobcheck, scratch, registry, tie, calls
):
    for step in range(1, 100):
        store = Store(scratch / f"store-{step}")
        model = registry.publish(store.add_model(host=registry.host))
        tag, blob = with_manifest_as_blob(store, model, tie)
        zero(tag)
        zero(blob.path)
        killer = failing(calls, f"signal=KILL:when={step}")
        with blobcheck.start("repair", store, "--insecure", wrapper=killer) as process:
            process.communicate(timeout=PATIENCE)
        if process.returncode == 0:
            break
        assert {tag.read_bytes(), blob.path.read_bytes()} <= {blob.data, bytes(len(blob.data))}
        repair(blobcheck, store, model)
        assert tag.read_bytes() == blob.path.read_bytes() == blob.data
    assert 1 < step < 99


def test_only_a_repair_that_may_use_the_network_opens_a_socket(blobcheck, scratch, store, model):
    def opens_a_socket(*args):
        trace = scratch / "trace"
        wrapper = [tool("strace"), "-fqqo", trace, "--trace=socket"]
        assert blobcheck.run(*args, wrapper=wrapper).returncode in (0, 1)
        return "AF_INET" in trace.read_text()

    zero(model.weights.path)
    for args in (
        [store],
        ["repair", store, "--insecure", "--dry-run"],
        ["repair", store, "--insecure", "--offline"],
        [store, "--quarantine"],
        ["quarantine", "list", store],
        ["quarantine", "restore", store],
    ):
        assert not opens_a_socket(*args), args
    assert opens_a_socket("repair", store, "--insecure")
    assert not opens_a_socket("repair", store, "--insecure")


def test_a_blob_that_two_models_share_comes_from_whichever_repository_has_it(
    blobcheck, store, model
):
    copied = store.add_model("a-copy", host=model.name.partition("/")[0])
    copied.manifest.write_text(model.manifest.read_text())
    zero(model.weights.path)
    assert set(repair(blobcheck, store, model).models.values()) == {"ok"}
