"""`copy` between Ollama's stores, and what holds for every kind."""

import json
import os
import shutil
import subprocess
import time

import pytest

from support.copies import copy, files_in, leftovers_in
from support.disk_image import DiskImage
from support.every_store import GENERATORS
from support.files import KIB, MIB, contents_of, give_to, invert_byte, write_at, zero
from support.made_store import Dice, write
from support.model_files import Cache, gguf, list_of, make_directory, make_old
from support.ollama_store import HOST, Store
from support.program import NOBODY
from support.shim import Fault, Shim
from support.status import status
from support.torture import some


@pytest.fixture
def usb(scratch):
    return scratch / "usb"


@pytest.fixture
def shim(blobcheck):
    return Shim(blobcheck)


def at(usb, store, path):
    return usb / path.relative_to(store.path)


def in_quarantine(root):
    return [path.read_bytes() for path in root.glob(".blobcheck/quarantine/*.blob")]


def add_v2_tag(store, model, data=None):
    """A symlink in the newer tree, to the manifest as a blob."""
    blob = store.add_blob(data or model.manifest.read_bytes())
    tag = store.path / "manifests-v2" / HOST.replace(":", "%3A") / "test/tiny/latest"
    tag.parent.mkdir(parents=True)
    tag.symlink_to(os.path.relpath(blob.path, tag.parent))
    return tag


@pytest.mark.parametrize("seed", some(range(200), 4))
@pytest.mark.parametrize(
    "kind", ["ollama", "hf-cache", "hf-shared", "hf-no-links", "hf-local-dir", "files"]
)
def test_any_valid_store_arrives_clean_and_a_second_copy_changes_nothing(
    blobcheck, scratch, usb, kind, seed
):
    source = GENERATORS[kind](scratch / "source", Dice(seed)).path
    before = contents_of(source)
    copy(blobcheck, source, usb)
    ours, theirs = blobcheck.report(source), blobcheck.report(usb)
    assert (theirs.verdict, leftovers_in(usb)) == ("clean", [])
    assert kind == "hf-local-dir" or theirs.models == ours.models
    arrived = {path: path.lstat().st_mtime_ns for path in usb.rglob("*") if path.is_file()}
    assert all(path.stat().st_nlink == 1 for path in arrived)
    assert "0 models copied (0 bytes)" in copy(blobcheck, source, usb).stdout
    assert {path: path.lstat().st_mtime_ns for path in arrived} == arrived
    assert contents_of(source) == before


def test_both_manifest_trees_arrive_and_orphans_stay_behind(blobcheck, store, usb):
    add_v2_tag(store, store.add_model())
    expected = files_in(store.path)
    store.add_blob(b"orphan")
    copy(blobcheck, store, usb)
    assert files_in(usb) == expected


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda model: invert_byte(model.weights.path, 9 * KIB), "digest"),
        (lambda model: zero(model.template.path), "zero"),
        (lambda model: model.config.path.unlink(), "sha256-"),
        (lambda model: os.truncate(model.weights.path, KIB), "truncated"),
        (lambda model: zero(model.manifest), "latest"),
        (
            lambda model: write(model.manifest, model.manifest.read_text().replace("65536", "65")),
            "gives the size",
        ),
    ],
)
def test_a_damaged_model_leaves_no_trace_and_the_others_arrive(
    blobcheck, store, usb, damage, words
):
    good = store.add_model("good")
    expected = files_in(store.path)
    bad = store.add_model("bad")
    damage(bad)
    done = copy(blobcheck, store, usb, status=1)
    assert f"{bad.name} was not copied" in done.stderr and words in done.stderr
    assert f"Copied {good.name}" in done.stdout and "read back" not in done.stdout
    assert (files_in(usb), leftovers_in(usb)) == (expected, [])
    assert status(blobcheck)["verdict"] == "damaged"


def test_a_damaged_blob_at_the_destination_is_repaired_and_kept_in_quarantine(
    blobcheck, store, usb
):
    weights = store.add_model().weights
    copy(blobcheck, store, usb)
    invert_byte(at(usb, store, weights.path))
    damaged = at(usb, store, weights.path).read_bytes()
    assert "Repaired" in copy(blobcheck, store, usb).stdout
    assert (files_in(usb), in_quarantine(usb)) == (files_in(store.path), [damaged])


def test_decay_at_the_destination_is_seen_past_the_page_cache(blobcheck, store, scratch, mount):
    weights = store.add_model(size=2 * MIB).weights
    with DiskImage(mount(scratch / "images", "size=400m"), "ext4") as disk:
        copy(blobcheck, store, disk.path / "models")
        assert at(disk.path / "models", store, weights.path).read_bytes() == weights.data
        disk.decay(weights.data[MIB : MIB + 4 * KIB])
        assert "Repaired" in copy(blobcheck, store, disk.path / "models").stdout


@pytest.mark.parametrize("size", [64 * KIB, 48 * MIB])
def test_a_copy_that_reads_back_wrongly_is_not_installed(blobcheck, store, usb, shim, size):
    weights = store.add_model(size=size).weights
    args = ["copy", store, usb, "--no-state"]
    shim.settings["SHIM_DIRECTORY"] = usb
    shim.run(args)
    place = next(
        n for call, n, path in shim.calls if (call, path.name) == ("read", weights.path.name)
    )
    shutil.rmtree(usb)
    done = shim.run(args, Fault("read", place, "garble"))
    assert done.returncode == 1 and "did not read back" in done.stderr
    assert files_in(usb) == {}


@pytest.mark.parametrize("where", ["same file", "other case", "other tree"])
def test_another_model_of_the_name_stays_unless_it_is_replaced(blobcheck, store, usb, where):
    ours = store.add_model()
    theirs = Store(usb).add_model("TINY" if where == "other case" else "tiny", weights=b"tuned")
    manifest = theirs.manifest.read_bytes()
    if where == "other tree":
        tag = add_v2_tag(Store(usb), theirs)
        tag.unlink()
        theirs.manifest.rename(tag)
    before = contents_of(usb)
    assert "--replace" in copy(blobcheck, store, usb, status=1).stderr
    assert contents_of(usb) == before
    copy(blobcheck, store, usb, "--replace")
    assert [p.read_bytes() for p in usb.glob("manifests*/*/*/*/*")] == [ours.manifest.read_bytes()]
    assert in_quarantine(usb) == [manifest] and theirs.weights.path.exists()


@pytest.mark.parametrize("is_the_same_model", [True, False])
def test_a_corrupt_manifest_there_is_replaced_only_if_no_blob_is_lost_by_that(
    blobcheck, store, usb, is_the_same_model
):
    ours = store.add_model()
    theirs = Store(usb).add_model(weights=None if is_the_same_model else b"tuned")
    zero(theirs.manifest)
    copy(blobcheck, store, usb, status=0 if is_the_same_model else 1)
    assert (theirs.manifest.read_bytes() == ours.manifest.read_bytes()) == is_the_same_model


def kill_in_the_weights(shim, store, usb, weights):
    """Gives how much of them is staged."""
    args = ["copy", store, usb]
    shim.run(args)
    writes = [
        n for call, n, path in shim.calls if (call, path.name) == ("write", weights.path.name)
    ]
    shutil.rmtree(usb)
    shim.kill_at(args, "write", writes[len(writes) // 2])
    return (usb / ".blobcheck/work" / weights.path.name).stat().st_size


def test_a_killed_copy_goes_on_where_it_stopped_though_ollama_has_started(
    blobcheck, store, ollama, shim
):
    weights, usb = store.add_model(size=24 * MIB).weights, ollama.path
    staged = kill_in_the_weights(shim, store, usb, weights)
    assert 0 < staged < 24 * MIB and files_in(usb) == {}
    with ollama:
        pass
    write_at(weights.path, 0, bytes(staged))  # So it shows if that part is read again.
    copy(blobcheck, store, usb)
    assert (at(usb, store, weights.path).read_bytes(), leftovers_in(usb)) == (weights.data, [])


def test_what_a_power_cut_spoilt_in_a_staged_copy_is_copied_again(blobcheck, store, usb, shim):
    weights = store.add_model(size=24 * MIB).weights
    kill_in_the_weights(shim, store, usb, weights)
    zero(usb / ".blobcheck/work" / weights.path.name)
    copy(blobcheck, store, usb)
    assert files_in(usb) == files_in(store.path)


def rename_of_the_manifest(shim, args, usb):
    shim.run(args)
    shutil.rmtree(usb)
    return max(n for call, n, _ in shim.calls if call == "rename")


def test_blobs_that_ollama_prunes_before_their_manifest_came_are_not_copied_again(
    blobcheck, store, ollama, shim
):
    model, usb = store.add_model(), ollama.path
    args = ["copy", store, usb, "--no-state"]
    shim.kill_at(args, "rename", rename_of_the_manifest(shim, args, usb))
    assert len(files_in(usb)) == 3
    for blob in (usb / "blobs").iterdir():
        make_old(blob)
    with ollama:
        assert files_in(usb) == {}
    assert shim.run(args).returncode == 0
    assert [path for call, _, path in shim.calls if call == "write"] == []
    assert blobcheck.report(usb).models == {model.name: "ok"}


def test_no_manifest_is_written_if_a_blob_went_meanwhile(blobcheck, store, usb, shim):
    model = store.add_model()
    args = ["copy", store, usb, "--no-state"]
    last_blob = rename_of_the_manifest(shim, args, usb) - 1
    done = shim.pause_at(args, "rename", last_blob, lambda: next(usb.glob("blobs/*")).unlink())
    assert done.returncode == 1 and "run this again" in done.stderr
    assert not at(usb, store, model.manifest).exists()
    copy(blobcheck, store, usb)


@pytest.mark.parametrize("part", ["weights", "manifest"])
def test_a_source_that_changes_meanwhile_is_not_copied(blobcheck, store, usb, shim, part):
    model = store.add_model()
    path = model.manifest if part == "manifest" else model.weights.path

    def change():
        time.sleep(0.02)
        invert_byte(path, 100)

    done = shim.pause_at(["copy", store, usb, "--no-state"], "write", 0, change)
    assert done.returncode == 1 and f"{path}: it changed" in done.stderr
    assert files_in(usb) == {}


def test_without_room_for_all_nothing_is_written(blobcheck, store, usb, mount):
    small = store.add_model("small")
    store.add_model("large", size=2 * MIB)
    done = copy(blobcheck, store, mount(usb) / "models", status=1)
    assert "not enough space" in done.stderr and contents_of(usb) == {}
    copy(blobcheck, store, usb / "models", "--model", small.name)


def test_a_disk_that_fills_meanwhile_keeps_what_was_copied(blobcheck, store, usb, mount, shim):
    weights = store.add_model(size=8 * MIB).weights
    filler = mount(usb, "size=12m") / "filler"
    args = ["copy", store, usb / "models", "--no-state"]
    done = shim.pause_at(args, "write", 0, lambda: filler.write_bytes(bytes(7 * MIB)))
    assert done.returncode == 1 and "No space left" in done.stderr
    assert "damaged" not in done.stdout and files_in(usb / "models") == {}
    assert (usb / "models/.blobcheck/work" / weights.path.name).stat().st_size > 4 * MIB
    os.truncate(filler, 3 * MIB)  # Room for the rest alone.
    copy(blobcheck, *args[1:])


def test_nothing_is_written_below_a_disk_that_was_unplugged(blobcheck, store, usb, shim):
    store.add_model("first"), store.add_model("second")
    usb.mkdir()
    if subprocess.call(["mount", "-t", "tmpfs", "tmpfs", usb]) != 0:
        pytest.skip("needs the right to mount")
    done = shim.pause_at(
        ["copy", store, usb], "write", 1, lambda: subprocess.call(["umount", "-l", usb])
    )
    assert done.returncode == 1 and str(usb) in done.stderr
    assert "plugged in" in done.stderr and contents_of(usb) == {}


def test_a_reflink_needs_no_room_and_shares_no_later_write(blobcheck, scratch, mount):
    with DiskImage(mount(scratch / "images", "size=400m"), "xfs") as disk:
        store = Store(disk.path / "models")
        weights = store.add_model(size=16 * MIB).weights
        with open(disk.path / "filler", "wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk.path).free - 8 * MIB)
        copy(blobcheck, store, disk.path / "clone")
        zero_at = at(disk.path / "clone", store, weights.path)
        write_at(zero_at, 0, bytes(KIB))
        assert weights.path.read_bytes() == weights.data


def test_parity_and_checkpoints_travel_and_repair_the_copy(blobcheck, store, usb, scratch):
    model = store.add_model(size=9 * MIB)
    assert blobcheck.report("protect", store).verdict == "clean"
    copy(blobcheck, store, usb, "--no-state")
    kept = "**/.blobcheck/protection/*"
    assert {p.name for p in usb.glob(kept)} == {p.name for p in store.path.glob(kept)}
    assert len(list(usb.glob("**/*.checkpoints"))) == 1
    write_at(at(usb, store, model.weights.path), MIB, bytes(16 * KIB))
    zero(at(usb, store, model.manifest))
    assert blobcheck.report("repair", usb, "--offline", "--no-state").verdict == "clean"


def test_damaged_parity_stays_behind_and_the_model_arrives(blobcheck, store, usb):
    store.add_model(size=2 * MIB)
    blobcheck.run("protect", store)
    zero(next(store.path.glob("**/*.parity")))
    assert "blobcheck protect" in copy(blobcheck, store, usb).stderr
    assert list(usb.glob("**/*.parity")) == []


def test_root_gives_everything_to_the_owner_of_the_destination(blobcheck, store, usb):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    model = store.add_model(size=2 * MIB)
    add_v2_tag(store, model)
    blobcheck.run("protect", store)
    model.template.path.chmod(0o600)
    give_to(1234, store.path)
    usb.mkdir()
    give_to(NOBODY, usb)
    copy(blobcheck, store, usb / "models")
    assert {path.lstat().st_uid for path in usb.rglob("*")} == {NOBODY}
    modes = [
        at(usb / "models", store, b.path).stat().st_mode for b in (model.template, model.weights)
    ]
    assert [mode & 0o777 for mode in modes] == [0o600, 0o644]


def test_root_copies_nothing_through_a_symlink_that_its_owner_could_not_follow(
    blobcheck, scratch, usb
):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    source = make_directory(scratch / "source", {"m.gguf": gguf()})
    secret = write(scratch / "secret", "root's own")
    secret.chmod(0o600)
    (source / "notes.txt").symlink_to(secret)
    give_to(NOBODY, source)
    assert "does not follow" in copy(blobcheck, source, usb, status=1).stderr
    assert not (usb / "notes.txt").exists()


def test_what_an_ordinary_user_may_not_read_or_write_is_named(blobcheck, store, scratch, usb):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    closed = store.add_model("closed")
    usb.mkdir()
    done = copy(blobcheck, store, usb / "models", "--no-state", status=1, unprivileged=True)
    assert f"cannot write {usb}: Permission denied" in done.stderr
    give_to(NOBODY, usb)
    closed.manifest.parent.chmod(0o700)
    done = copy(blobcheck, store, usb, "--model", closed.name, status=1, unprivileged=True)
    assert f"{closed.manifest.parent}: Permission denied" in done.stderr


def test_a_passing_fault_is_not_taken_for_a_limit_of_the_file_system(blobcheck, store, usb, shim):
    store.add_model()
    done = shim.run(["copy", store, usb, "--no-state"], Fault("create", 0, "EMFILE"))
    assert (done.returncode, shim.spoilt[0].name) == (0, "a:b")
    assert files_in(usb) == files_in(store.path)


def test_a_dry_run_says_what_it_would_do_and_changes_nothing(blobcheck, store, scratch, usb):
    model = store.add_model()
    before = contents_of(scratch)
    assert f"Would copy {model.name}" in copy(blobcheck, store, usb, "--dry-run").stdout
    assert contents_of(scratch) == before


def test_the_directory_above_a_store_means_that_store(blobcheck, scratch):
    model = Store(scratch / "ours/models").add_model()
    write(scratch / "ours/id_ed25519", "private")
    Store(scratch / "theirs/models")
    copy(blobcheck, scratch / "ours", scratch / "theirs")
    assert os.listdir(scratch / "theirs") == ["models"]
    assert blobcheck.report(scratch / "theirs").models == {model.name: "ok"}


@pytest.mark.parametrize(
    ("args", "exit_status", "words"),
    [
        (["models"], 2, "missing"),
        (["models", "usb", "more"], 2, "'more'"),
        (["models", "models"], 2, "the same as"),
        (["models", "models/backup"], 2, "inside"),
        (["models", "alias/backup"], 2, "inside"),
        (["models", "usb", "--model", f"{HOST}/no/such"], 2, "no model"),
        (["plain/m.gguf", "plain"], 2, "already"),
        (["plain/m.gguf", "new.gguf"], 2, "a directory to copy into"),
        (["plain/m.gguf", "usb", "--model", "n.gguf"], 2, "no model"),
        (["plain/SHA256SUMS", "usb"], 1, "checksum list"),
        (["hub", "usb", "--model", "acme/empty"], 1, "has no files"),
        (["absent", "usb"], 1, "absent"),
        (["home", "usb"], 1, "holds no models"),
        (["keys", "usb"], 1, "holds no models"),
        (["models", "plain"], 1, "of the kind files"),
        (["plain", "models"], 1, "of the kind ollama"),
        (["plain", "models/blobs"], 1, "inside the store"),
        (["models", "plain/m.gguf"], 1, "not a directory"),
        (["layout", "usb"], 1, "kind oci"),
        ([".", "../elsewhere"], 1, "several stores"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(
    blobcheck, store, scratch, args, exit_status, words
):
    store.add_model()
    files = {"m.gguf": gguf(), "n.gguf": gguf()}
    make_directory(scratch / "plain", files | {"SHA256SUMS": list_of(files)})
    (Cache(scratch / "hub", files).path / "models--acme--empty/snapshots").mkdir(parents=True)
    write(scratch / "keys/id_ed25519", "private")
    GENERATORS["oci"](scratch / "layout", Dice(0))
    (scratch / "alias").symlink_to("models")
    before = contents_of(scratch)
    assert words in copy(blobcheck, *args, "--no-state", status=exit_status).stderr
    assert contents_of(scratch) == before


def test_a_destination_whose_blobs_lead_into_the_source_is_refused(blobcheck, store, usb):
    store.add_model()
    (store.path / "spare").mkdir()
    (usb / "manifests").mkdir(parents=True)
    (usb / "blobs").symlink_to(store.path / "spare")
    before = contents_of(store.path)
    assert "inside the source" in copy(blobcheck, store, usb, status=1).stderr
    assert contents_of(store.path) == before


@pytest.mark.parametrize("how", ["--link", "--symbolic-link"])
@pytest.mark.parametrize("kind", ["ollama", "cache", "files"])
def test_links_to_the_source_there_become_copies(blobcheck, scratch, usb, kind, how):
    source = scratch / "source"
    if kind == "ollama":
        add_v2_tag(Store(source), Store(source).add_model())
    elif kind == "cache":
        Cache(source, {"m.gguf": gguf(), "sub/config.json": b"{}"})
    else:
        make_directory(source, {"m.gguf": gguf(), "sub/notes.txt": b"mine"})
    subprocess.run(["cp", "-RP", how, source, usb], check=True)
    before, models = contents_of(source), blobcheck.report(source).models
    assert "Copied" in copy(blobcheck, source, usb).stdout
    assert contents_of(source) == before and list(usb.glob("**/quarantine/*")) == []
    assert {path.stat().st_nlink for path in usb.rglob("*") if path.is_file()} == {1}
    shutil.rmtree(source)
    assert blobcheck.report(usb).models == dict.fromkeys(models, "ok")


def test_a_destination_that_shares_the_sources_blobs_is_refused(blobcheck, store, scratch, usb):
    store.add_model()
    (usb / "manifests").mkdir(parents=True)
    (store.path / "blobs").rename(scratch / "big")
    for root in (store.path, usb):
        (root / "blobs").symlink_to(scratch / "big")
    assert "the source's own file" in copy(blobcheck, store, usb, status=1).stderr
    assert os.listdir(usb / "manifests") == []


def test_a_source_that_links_to_the_destination_is_there_already(blobcheck, scratch, usb):
    make_directory(usb, {"m.gguf": gguf()})
    (make_directory(scratch / "source", {}) / "m.gguf").symlink_to(usb / "m.gguf")
    assert "there already" in copy(blobcheck, scratch / "source", usb).stdout


@pytest.mark.parametrize("is_the_same", [True, False])
def test_what_another_program_brings_meanwhile_is_judged_like_the_rest(
    blobcheck, store, usb, shim, is_the_same
):
    store.add_model("first"), store.add_model("second")

    def pull():
        Store(usb).add_model("second", weights=None if is_the_same else b"tuned")

    done = shim.pause_at(["copy", store, usb, "--no-state"], "write", 0, pull)
    assert done.returncode == (0 if is_the_same else 1)
    assert ("there already" in done.stdout, "--replace" in done.stderr) == (
        is_the_same,
        not is_the_same,
    )


def test_a_small_file_costs_few_syncs(blobcheck, store, usb, shim):
    for n in range(10):
        store.add_model(f"m{n}")
    shim.run(["copy", store, usb, "--no-state"])
    syncs = [path for call, _, path in shim.calls if call == "sync"]
    assert 0 < len(syncs) < 7 * len(files_in(usb))


def test_a_model_file_at_the_top_of_a_store_is_said_to_stay(blobcheck, store, usb):
    store.add_model()
    write(store.path / "loose.gguf", gguf())
    assert "no part of the store: loose.gguf" in copy(blobcheck, store, usb).stdout


def test_a_shared_blob_is_written_once(blobcheck, store, usb):
    weights = store.add_model("one", size=MIB).weights
    other = store.add_model("two", weights=weights.data)
    assert "2 models copied (1.0 MiB)" in copy(blobcheck, store, usb).stdout
    assert json.loads(at(usb, store, other.manifest).read_text())["layers"][0]["size"] == MIB
