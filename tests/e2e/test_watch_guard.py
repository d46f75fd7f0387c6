"""No damaged blob is opened under the guard, and no intact one is refused or held for long."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.files import KIB, MIB, give_to, invert_byte, random_bytes, write_at, zero
from support.model_files import Cache, gguf
from support.needs import needs_root
from support.program import NOBODY
from support.registry import Registry
from support.watch import Watch, arrive, end_load, load, start_load, wait_until

pytestmark = needs_root

CAP_SYS_ADMIN = 21


def test_a_damaged_blob_is_refused_to_all_but_blobcheck_until_the_guard_ends(blobcheck, store):
    model = store.add_model()
    renamed = shutil.copy(blobcheck.binary, blobcheck.scratch / "fsck-0.1")
    with Watch(blobcheck, store, "--guard") as watch:
        assert load(model.weights.path) == model.weights.data
        write_at(model.weights.path, 100, b"wrong")
        reader = start_load(model.weights.path)
        assert end_load(reader) is None
        refusal = watch.wait_for("refused", model.weights.path)
        assert (refusal["pid"], refusal["finding"]["kind"]) == (reader.pid, "digest-mismatch")
        assert load(model.config.path) == model.config.data
        assert load(model.manifest) == model.manifest.read_bytes()
        check = subprocess.run([renamed, store, "--no-state"], capture_output=True, text=True)
        assert "[digest-mismatch]" in check.stdout
    assert b"wrong" in load(model.weights.path)


def test_it_needs_one_capability_and_gives_that_up_in_every_thread(blobcheck, scratch, store):
    model = store.add_model()
    zero(model.weights.path)
    give_to(NOBODY, scratch)
    refused = blobcheck.run("watch", store, "--guard", unprivileged=True)
    assert (refused.returncode, refused.stdout) == (3, "")
    assert "CAP_SYS_ADMIN" in refused.stderr
    wrapper = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    wrapper += ["--inh-caps=+sys_admin", "--ambient-caps=+sys_admin"]
    with Watch(blobcheck, store, "--guard", wrapper=wrapper) as watch:
        assert load(model.weights.path) is None
        for thread in os.listdir(f"/proc/{watch.process.pid}/task"):
            assert not int(watch.figure(f"task/{thread}/status", "CapPrm"), 16) >> CAP_SYS_ADMIN & 1


def test_a_blob_is_read_once_however_many_wait_for_it(blobcheck, store):
    data = random_bytes(8 * MIB)
    with Watch(blobcheck, store, "--guard", "--rate-limit", "16M") as watch:
        blob = arrive(store, data)
        readers = [start_load(blob.path) for _ in range(20)]
        assert [end_load(reader) == data for reader in readers] == [True] * 20
        time.sleep(0.5)
        assert len(data) <= int(watch.figure("io", "rchar")) < 1.2 * len(data)
    assert len(watch.logged("verified")) == 1


@pytest.mark.parametrize("is_strict", [False, True])
def test_with_no_verdict_by_the_deadline_an_open_goes_ahead_unless_strict(
    blobcheck, store, is_strict
):
    model = store.add_model(size=16 * MIB)
    options = ["--rate-limit", "100K", "--deadline", "300ms"] + ["--strict"] * is_strict
    with Watch(blobcheck, store, "--guard", *options) as watch:
        assert (load(model.weights.path) == model.weights.data) != is_strict
        event = watch.wait_for("refused" if is_strict else "unverified", model.weights.path)
        assert event["finding"]["kind"] == "not-reached"


def test_a_repair_that_stalls_holds_up_no_other_open_and_ends_in_a_refusal(
    blobcheck, scratch, store
):
    with Registry() as registry:
        slow, other = store.add_model(host=registry.host), store.add_model("other")
        (scratch / "backup").mkdir()
        shutil.copy(other.weights.path, scratch / "backup")
        registry.answer = lambda request: registry.closing.wait()
        options = ("--repair", "--insecure", "--from", scratch / "backup", "--deadline", "4s")
        with Watch(blobcheck, store, "--guard", *options):
            zero(slow.weights.path)
            waiting = start_load(slow.weights.path)
            wait_until(lambda: registry.requests)
            zero(other.weights.path)
            assert load(other.weights.path) == other.weights.data
            assert load(slow.config.path) == slow.config.data
            assert waiting.poll() is None
            assert end_load(waiting) is None


@pytest.mark.parametrize("harm", [zero, invert_byte, lambda path: os.truncate(path, 0)])
def test_the_very_open_that_meets_damage_reads_the_repaired_bytes(blobcheck, scratch, store, harm):
    model = store.add_model(size=2 * MIB)
    backup = shutil.copytree(store.path, scratch / "backup")
    with Watch(blobcheck, store, "--guard", "--repair", "--offline", "--from", backup) as watch:
        for _ in range(2):
            harm(model.weights.path)
            assert load(model.weights.path) == model.weights.data
            watch.wait_for("repaired", model.weights.path)
    assert (len(watch.logged("damaged")), watch.logged("refused")) == (2, [])


def test_a_blob_that_can_only_be_replaced_fails_that_open_and_serves_the_next(
    blobcheck, scratch, store
):
    blob = store.add_model().weights
    backup = shutil.copytree(store.path, scratch / "backup")
    (scratch / "hard-link").hardlink_to(blob.path)
    with Watch(blobcheck, store, "--guard", "--repair", "--offline", "--from", backup):
        zero(blob.path)
        assert load(blob.path) is None
        assert load(blob.path) == blob.data


def test_a_blob_is_guarded_behind_a_symlink_and_in_a_container(blobcheck, scratch, store):
    cache = Cache(scratch / "hub", {"m.gguf": gguf(), "n.gguf": gguf(1)})
    linked, plain = store.add_model().weights, store.add_model("other").weights
    linked.path.symlink_to(linked.path.rename(scratch / "elsewhere"))
    (scratch / "inside").mkdir()
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    container = ["unshare", "-mpf", "sh", "-c", script, "-", store.path, scratch / "inside"]
    with Watch(blobcheck, store, cache, "--guard"):
        assert load(scratch / "inside" / plain.name, container) == plain.data
        for path in (scratch / "elsewhere", plain.path, cache.blob("m.gguf")):
            invert_byte(path, KIB)
        assert load(linked.path) is None
        assert load(scratch / "inside" / plain.name, container) is None
        assert load(cache.snapshot / "m.gguf") is None
        assert load(cache.snapshot / "n.gguf") == gguf(1)


def test_a_blob_that_arrives_damaged_is_refused_at_once_and_a_download_is_not(blobcheck, store):
    with Watch(blobcheck, store, "--guard", "--strict") as watch:
        for number in range(20):
            partial = store.path / "blobs" / f"sha256-{number:064}-partial"
            partial.write_bytes(b"half")
            assert load(partial) == b"half"
            assert load(arrive(store, random_bytes(KIB, number), written=bytes(KIB)).path) is None
    assert len(watch.logged("damaged")) == 20


def test_a_licence_and_a_blob_that_the_user_restored_open_though_they_are_damaged(blobcheck, store):
    model = store.add_model()
    licence = store.add_blob(b"Do as you like.")
    manifest = json.loads(model.manifest.read_text())
    layer = {"digest": licence.digest, "size": len(licence.data)}
    manifest["layers"].append(layer | {"mediaType": "application/vnd.ollama.image.license"})
    zero(model.template.path)
    blobcheck.run(store, "--quarantine")
    zero(licence.path)
    with Watch(blobcheck, store, "--guard") as watch:
        assert blobcheck.run("quarantine", "restore", store).returncode == 0
        assert load(licence.path) is None  # No manifest calls it a licence yet.
        model.manifest.write_text(json.dumps(manifest))
        wait_until(lambda: load(licence.path))
        for blob in (licence, model.template):
            assert load(blob.path) == bytes(len(blob.data))
            watch.wait_for("damaged", blob.path)
    with Watch(blobcheck, store, "--quarantine") as watch:
        watch.wait_for_message("what to do")
    assert watch.logged("quarantined") == watch.messages_with("not moved") == []


def test_wrong_bytes_are_refused_and_left_alone_while_their_writer_has_the_file_open(
    blobcheck, scratch, store
):
    blob = store.add_model().weights
    backup = shutil.copytree(store.path, scratch / "backup")
    with Watch(blobcheck, store, "--guard", "--repair", "--offline", "--from", backup) as watch:
        with blob.path.open("r+b", 0) as file:
            file.write(b"wrong")
            assert load(blob.path) is None
            assert watch.logged("repaired") == []
        watch.wait_for("repaired", blob.path)


def test_opens_that_wait_go_ahead_when_the_guard_is_killed(blobcheck, store):
    model = store.add_model()
    guard = blobcheck.start("watch", store, "--guard")
    with guard:
        assert guard.stdout.readline().endswith(" ready\n")
        guard.send_signal(signal.SIGSTOP)
        reader = start_load(model.weights.path)
        with pytest.raises(subprocess.TimeoutExpired):
            reader.wait(0.3)
        guard.kill()
    assert end_load(reader) == model.weights.data


def test_a_real_ollama_answers_correctly_after_its_weights_are_zeroed_under_it(
    blobcheck, ollama, tiny_registry
):
    with ollama, Watch(blobcheck, ollama.path, "--guard", "--repair", "--insecure") as watch:
        ollama.pull(tiny_registry.model)
        right = ollama.generate(tiny_registry.model)
        ollama.wait_until_unloaded()
        weights = max((ollama.path / "blobs").iterdir(), key=lambda path: path.stat().st_size)
        zero(weights)
        assert ollama.generate(tiny_registry.model) == right
        watch.wait_for("repaired", weights)
    assert watch.logged("refused") == []


def test_a_waiting_open_does_not_get_a_file_moved_from_under_an_earlier_writer(blobcheck, store):
    blob = store.add_model().weights
    with blob.path.open("wb", 0) as file:
        file.write(blob.data[:KIB])
        with Watch(blobcheck, store, "--guard", "--quarantine") as watch:
            assert load(blob.path) is None
            file.write(blob.data[KIB:])
            file.close()
            assert load(blob.path) == blob.data
    assert watch.logged("damaged") == watch.logged("quarantined") == []


@pytest.mark.parametrize("was_damaged", [False, True])
def test_a_file_that_is_replaced_while_its_open_waits_is_judged_all_the_same(
    blobcheck, scratch, store, was_damaged
):
    blob = store.add_model(size=2 * MIB).weights
    (scratch / "good").write_bytes(blob.data)
    if was_damaged:
        invert_byte(blob.path, MIB)
    with Watch(blobcheck, store, "--guard", "--rate-limit", "1500K"):
        reader = start_load(blob.path)
        wait_until(lambda: "fanotify" in Path(f"/proc/{reader.pid}/wchan").read_text())
        time.sleep(0.1)
        (scratch / "good").rename(blob.path)
        assert end_load(reader) == (None if was_damaged else blob.data)


def test_a_good_file_is_not_refused_for_the_damage_of_the_one_before(blobcheck, scratch, store):
    blob = store.add_model(size=16 * MIB).weights
    os.truncate(blob.path, 100)
    with Watch(blobcheck, store, "--guard", "--rate-limit", "100K", "--deadline", "1s") as watch:
        watch.wait_for("damaged", blob.path)
        (scratch / "good").write_bytes(blob.data)
        (scratch / "good").rename(blob.path)
        assert load(blob.path) == blob.data
        watch.wait_for("unverified", blob.path)


def test_an_open_outwaits_another_program_that_has_locked_the_store(blobcheck, scratch, store):
    blob = store.add_model().weights
    backup = shutil.copytree(store.path, scratch / "backup")
    lock = os.open(store.path, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    with Watch(blobcheck, store, "--guard", "--repair", "--offline", "--from", backup) as watch:
        zero(blob.path)
        reader = start_load(blob.path)
        watch.wait_for_message("not repaired")
        os.close(lock)
        assert end_load(reader) == blob.data
