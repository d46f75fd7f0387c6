"""Checks with --quarantine while a real Ollama pulls, creates and removes models."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.busy_owner import Owner
from support.files import zero
from support.ollama_store import Store
from support.program import Report
from support.shim import Shim
from support.torture import LONG, some, tally


@pytest.fixture
def owner(ollama, tiny_registry):
    with ollama:
        yield Owner(ollama, tiny_registry.model)


@pytest.mark.parametrize("change", ["remove", "create"])
def test_a_model_removed_or_replaced_at_any_moment_of_a_check_is_not_called_damaged(
    blobcheck, ollama, owner, change
):
    shim, args = Shim(blobcheck), [ollama.path, "--quarantine", "--no-state", "--format", "json"]
    owner.pull()
    owner.create()
    shim.run(args)
    moments = some(shim.calls, 10)
    for call, place, _ in moments:
        owner.create()
        report = Report(shim.pause_at(args, call, place, getattr(owner, change)))
        assert report.verdict != "damaged", (call, place, report.findings)
        # Creating a model touches the blobs that it shares, so those may be called unstable.
        assert change == "create" or report.models[owner.model] == "ok", report.findings
        assert not (ollama.path / ".blobcheck").exists()
    tally("checks with a model changed midway", len(moments))


def test_beside_a_busy_ollama_every_damaged_blob_is_moved_and_no_other_is_blamed(
    blobcheck, ollama, owner
):
    cycles = 15 if LONG else 1

    def churn():
        for _ in range(cycles):
            owner.pull()
            for _ in range(10):
                owner.create()
                owner.create()
                owner.remove()
            owner.remove(owner.model)

    store, planted = Store(ollama.path), []
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(churn)
        while not work.done():
            blob = store.add_blob(f"blob {len(planted)}".encode())
            zero(blob.path)
            planted.append(blob.path.name)
            report = blobcheck.report(store, "--quarantine")
            blamed = [finding for finding in report.findings if finding["severity"] == "damage"]
            assert [finding["path"] for finding in blamed] == [blob.name], blamed
        work.result()
    held = store.path.glob(".blobcheck/quarantine/*.blob")
    assert sorted(path.name.partition(".")[0] for path in held) == sorted(planted)
    assert len(planted) > cycles
    tally("checks beside a busy Ollama", len(planted))
    tally("models pulled, created or removed meanwhile", cycles * 32)
