"""What a watch reports and does as blobs come, go and break."""

import json
import shutil
import socket
import time
from contextlib import ExitStack

import pytest

from support.every_store import GENERATORS, generate
from support.files import (
    KIB,
    MIB,
    contents_of,
    decay,
    give_to,
    invert_byte,
    random_bytes,
    unnoticed,
    write_at,
    zero,
)
from support.model_files import gguf, make_directory
from support.ollama_store import Store
from support.program import NOBODY, PATIENCE, finish
from support.registry import Registry
from support.watch import QUIET, Watch, arrive, wait_until


def test_in_every_kind_of_store_a_blob_is_verified_as_it_arrives_and_reported_once_it_breaks(
    blobcheck, scratch
):
    # A name in RamaLama's store need not be a digest, so no check finds damage there.
    stores = [generate(layout, scratch / layout) for layout in GENERATORS if layout != "ramalama"]
    with ExitStack() as stack:
        watches = [stack.enter_context(Watch(blobcheck, *store.args)) for store in stores]
        for store, watch in zip(stores, watches, strict=True):
            watch.wait_for("verified", store.victim)
            (scratch / "new").write_bytes(store.blobs[store.victim])
            (scratch / "new").rename(store.victim)
            watch.wait_for("verified", store.victim)
            assert watch.logged("damaged") == []
            zero(store.victim)
        for store, watch in zip(stores, watches, strict=True):
            assert watch.wait_for("damaged", store.victim)["finding"]["kind"] == "zero-filled"


def test_it_needs_no_privilege_and_leaves_a_stamp_at_once(blobcheck, scratch, store):
    give_to(NOBODY, scratch)
    with Watch(blobcheck, store, unprivileged=True) as watch:
        blob = arrive(store, random_bytes(2 * MIB))
        event = watch.wait_for("verified", blob.path)
    assert event.keys() == {"event", "time", "store", "path", "digest"}
    assert (event["path"], event["digest"]) == (blob.name, blob.digest)
    assert blobcheck.report(store, "--quick", unprivileged=True).blobs["unchanged"] == 1


def test_it_begins_with_a_quick_check(blobcheck, store):
    model = store.add_model(size=2 * MIB)
    for reads in (1, 0):
        with Watch(blobcheck, store, "--report", "now.json") as watch:
            wait_until((blobcheck.scratch / "now.json").exists)
            watch.wait_for("verified", model.config.path)
        assert len(watch.logged("verified", model.weights.path)) == reads
        (blobcheck.scratch / "now.json").unlink()


def test_damage_is_reported_once_with_what_to_do_and_the_report_follows_it(blobcheck, store):
    model, report = store.add_model(), blobcheck.scratch / "now.json"

    def wait_for_verdict(verdict):
        wait_until(lambda: report.exists() and json.loads(report.read_text())["verdict"] == verdict)

    with Watch(blobcheck, store, "--report", report) as watch:
        wait_for_verdict("clean")
        zero(model.weights.path)
        assert watch.wait_for("damaged", model.weights.path)["finding"]["models"] == [model.name]
        wait_for_verdict("damaged")
        assert f"blobcheck repair {store.path}" in watch.wait_for_message("what to do")
        model.weights.path.chmod(0o640)
        store.add_model("other")
        time.sleep(QUIET)
        model.weights.path.write_bytes(model.weights.data)
        wait_for_verdict("clean")
    assert len(watch.logged("damaged")) == len(watch.messages_with("what to do")) == 1


def test_nothing_that_is_being_written_is_blamed_moved_or_replaced(blobcheck, scratch, store):
    model = store.add_model(size=MIB)
    backup = shutil.copytree(store.path, scratch / "backup")
    manifest, data = model.manifest.read_bytes(), model.weights.data
    partial = store.path / "blobs" / f"sha256-{'0' * 64}-partial"
    partial.write_bytes(bytes(KIB))
    options = ("--quarantine", "--repair", "--offline", "--from", backup)
    # These writers are older than the watch, so no event shows them.
    with model.weights.path.open("wb", 0) as blob, model.manifest.open("wb", 0) as text:
        blob.write(data[:KIB])
        text.write(manifest[:20])
        with Watch(blobcheck, store, *options) as watch:
            time.sleep(2 * QUIET)
            blob.write(data[KIB:])
            text.write(manifest[20:])
            blob.close()
            watch.wait_for("verified", model.weights.path)
    assert {event["event"] for event in watch.events} == {"ready", "verified"}
    assert partial.exists()
    assert not (store.path / ".blobcheck").exists()


def test_a_store_that_is_copied_in_manifests_first_raises_no_alarm(blobcheck, scratch, store):
    source = Store(scratch / "source")
    model = source.add_model()
    with Watch(blobcheck, store) as watch:
        shutil.copytree(source.path / "manifests", store.path / "manifests", dirs_exist_ok=True)
        for blob in (model.config, model.template, model.weights):
            time.sleep(0.3)
            watch.wait_for("verified", store.add_blob(blob.data).path)
        (store.path / model.weights.name).unlink()
        assert watch.wait_for("damaged")["finding"]["kind"] == "missing"
    assert [event["path"] for event in watch.logged("damaged")] == [model.weights.name]


def test_a_failed_repair_is_reported_once_and_tried_again_with_growing_pauses(blobcheck, store):
    with Registry() as registry:
        model = registry.publish(store.add_model(host=registry.host))
        zero(model.weights.path)
        tries = []

        def refuse_at_first(request):
            if not tries or time.monotonic() - tries[-1] > 0.9:
                tries.append(time.monotonic())
            return request.reply(404) if len(tries) < 3 else registry.serve(request)

        registry.answer = refuse_at_first
        with Watch(blobcheck, store, "--repair", "--insecure") as watch:
            watch.wait_for("repaired", model.weights.path)
            watch.wait_for("verified", model.weights.path)
    assert tries[2] - tries[1] >= 2
    assert len(watch.logged("damaged")) == len(watch.messages_with("not repaired")) == 1
    assert model.weights.path.read_bytes() == model.weights.data


def test_repairs_that_wait_for_a_silent_registry_hold_up_none_from_a_backup(
    blobcheck, scratch, store
):
    with Registry() as registry:
        *stalled, last = (store.add_model(name, host=registry.host).weights for name in "abcde")
        (scratch / "backup").mkdir()
        shutil.copy(last.path, scratch / "backup")
        registry.answer = lambda request: registry.closing.wait()
        options = ("--repair", "--insecure", "--from", scratch / "backup")
        with Watch(blobcheck, store, *options) as watch:
            for blob in stalled:
                zero(blob.path)
                time.sleep(0.5)  # So that each gets a batch of its own.
            wait_until(lambda: len(registry.requests) >= 3)
            zero(last.path)
            watch.wait_for("repaired", last.path)
            assert watch.messages_with("not repaired") == []


def test_what_cannot_be_repaired_is_quarantined_and_not_reported_again_as_missing(blobcheck, store):
    model = store.add_model()
    zero(model.weights.path)
    with Watch(blobcheck, store, "--quarantine") as watch:
        moved = watch.wait_for("quarantined", model.weights.path)["finding"]["quarantined_to"]
        time.sleep(QUIET)
        arrive(store, model.weights.data)
        watch.wait_for("verified", model.weights.path)
    assert (store.path / moved).read_bytes() == bytes(len(model.weights.data))
    assert len(watch.logged("damaged")) == 1


def test_a_corrupt_manifest_and_a_lost_blob_come_back_from_what_the_watch_protected(
    blobcheck, store
):
    with Watch(blobcheck, store, "--protect", "--repair", "--offline") as watch:
        model = store.add_model(size=2 * MIB)
        files = [model.manifest, model.weights.path, model.config.path, model.template.path]
        for path in files:
            watch.wait_for("protected", path)
        before = [path.read_bytes() for path in files]
        zero(model.manifest)
        invert_byte(model.weights.path, MIB)
        assert watch.wait_for("damaged", model.manifest)["finding"]["kind"] == "manifest-invalid"
        watch.wait_for("repaired", model.manifest)
        model.config.path.unlink()
        watch.wait_for("repaired", model.config.path)
    assert [path.read_bytes() for path in files] == before
    assert len(watch.logged("damaged", model.manifest)) == 1


@pytest.mark.parametrize(
    "word, other", [(b'"layers":', b"\t"), (b"sha256:", b"0")], ids=["space", "digest"]
)
def test_a_decayed_byte_in_a_manifest_is_found_by_the_records_of_protection_elsewhere(
    blobcheck, scratch, store, word, other
):
    model = store.add_model()
    before = model.manifest.read_bytes()
    at = before.rindex(word) + len(word)
    (scratch / "drive").mkdir()
    options = ["--protect", "--to", scratch / "drive", "--repair", "--offline"]
    with Watch(blobcheck, store, *options) as watch:
        watch.wait_for("protected", model.manifest)
        with unnoticed(model.manifest):
            write_at(model.manifest, at, other)
        watch.wait_for("repaired", model.manifest)
    assert [seen["finding"]["kind"] for seen in watch.logged("damaged")] == ["manifest-invalid"]
    assert model.manifest.read_bytes() == before


def test_a_model_that_the_user_removes_stays_removed(blobcheck, store):
    model, other = store.add_model(), store.add_model("other")
    with Watch(blobcheck, store, "--protect", "--repair", "--offline") as watch:
        watch.wait_for("protected", model.manifest)
        for path in (model.weights.path, model.config.path, model.template.path, model.manifest):
            path.unlink()
        time.sleep(QUIET)
    assert watch.logged("damaged") == watch.logged("repaired") == []
    assert blobcheck.report(store).models == {other.name: "ok"}


def test_with_a_model_named_the_others_are_left_alone_and_it_may_come_later(blobcheck, store):
    other = store.add_model("other")
    zero(other.weights.path)
    name = other.name.replace("other", "tiny")
    with Watch(blobcheck, store, "--model", name, "--quarantine") as watch:
        assert name in watch.wait_for_message("no store has the model")
        model = store.add_model()
        zero(model.template.path)
        watch.wait_for("quarantined", model.template.path)
    assert other.weights.path.exists()
    assert len(watch.logged("damaged")) == 1


def test_a_plain_model_file_that_was_cut_short_is_reported(blobcheck, scratch):
    (directory := scratch / "plain").mkdir()
    with Watch(blobcheck, directory) as watch:
        (directory / "m.gguf").write_bytes(gguf()[:-100])
        assert watch.wait_for("damaged", directory / "m.gguf")["finding"]["kind"] == "truncated"


@pytest.mark.parametrize("make_link", ["symlink_to", "hardlink_to"])
def test_a_write_through_a_symlink_or_hard_link_is_seen(blobcheck, scratch, store, make_link):
    blob = store.add_model().weights
    elsewhere = blob.path.rename(scratch / "elsewhere")
    getattr(blob.path, make_link)(elsewhere)
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", blob.path)
        write_at(elsewhere, 100, b"wrong")
        watch.wait_for("damaged", blob.path)


def test_in_the_journal_each_line_has_its_priority_and_names_stay_text(blobcheck, store):
    model = store.add_model("evil\x1b[2J\n<0>")
    zero(model.weights.path)
    journal = blobcheck.scratch / "journal"
    with journal.open("w") as log:
        status = journal.stat()
        options = {"stdout": log, "env": {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}}
        watch = blobcheck.start("watch", store, **options)
        wait_until(lambda: "damaged" in journal.read_text())
        watch.terminate()
        finish(watch)
        text = journal.read_text()
        blobcheck.run(store, **options)
    starts = {line.split()[0] for line in text.splitlines()}
    assert starts - {"<4>unverified"} == {"<6>ready", "<6>verified", "<3>damaged"}
    assert "\x1b" not in text
    assert {line[:3] for line in journal.read_text()[len(text) :].splitlines()} == {"<3>"}
    assert "<3>" not in blobcheck.run(store, env=options["env"]).stdout


def test_a_service_manager_hears_that_it_is_ready_alive_and_stopping(blobcheck, scratch, store):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(scratch / "notify"))
        manager.settimeout(PATIENCE)

        def hear(word):
            while manager.recv(100) != word:
                pass

        env = {"NOTIFY_SOCKET": str(scratch / "notify"), "WATCHDOG_USEC": "400000"}
        with Watch(blobcheck, store, env=env):
            hear(b"READY=1")
            assert [manager.recv(100), manager.recv(100)] == [b"WATCHDOG=1"] * 2
        hear(b"STOPPING=1")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--strict", "--guard"),
        ("--deadline 1s", "--guard"),
        ("--offline", "--repair"),
        ("--to x", "--protect"),
        ("--format prometheus", "prometheus"),
        ("--shard 0/2", "--shard"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(blobcheck, store, words, cause):
    before = contents_of(store.path)
    done = blobcheck.run("watch", store, *words.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert contents_of(store.path) == before


def test_in_a_sealed_directory_damage_is_repaired_and_an_edit_is_only_reported(blobcheck, scratch):
    directory = make_directory(
        scratch / "plain", {"m.gguf": gguf(), "config.json": b'{"edited": null}'}
    )
    assert blobcheck.run("seal", directory).returncode == 0
    with Watch(blobcheck, directory, "--protect", "--repair", "--offline") as watch:
        watch.wait_for("protected", directory / "config.json")
        watch.wait_for("protected", directory / "m.gguf")
        (directory / "config.json").write_text('{"edited": true}')
        decay(directory / "m.gguf", KIB)
        watch.wait_for("repaired", directory / "m.gguf")
        watch.wait_for("damaged", directory / "config.json")
        assert blobcheck.run("seal", directory, "--update").returncode == 0
        watch.wait_for("protected", directory / "config.json")
    assert len(watch.logged("damaged", directory / "config.json")) == 1
    assert (directory / "config.json").read_text() == '{"edited": true}'
