"""`copy` of Hugging Face caches and of plain files."""

import json
import os
import shutil

import pytest

from support.copies import copy, files_in, leftovers_in
from support.files import KIB, MIB, contents_of, decay, invert_byte, zero
from support.hub import COMMIT, REPO
from support.made_store import hex_of, write
from support.model_files import (
    SHARDS,
    Cache,
    download_into,
    gguf,
    list_of,
    make_directory,
    make_old,
    safetensors,
    seal_and_protect,
    sharded,
)
from support.shim import Fault, Shim

FILES = {"model.safetensors": safetensors(), "config.json": b"{}", "sub/vocab.txt": b"a\n"}
NEWER = "b" * 40


@pytest.fixture
def usb(scratch):
    return scratch / "usb"


@pytest.fixture
def source(scratch):
    return scratch / "source"


def test_a_cache_arrives_as_it_is_with_its_marks_of_absent_files(blobcheck, source, usb):
    cache = Cache(source, FILES)
    mark = write(cache.repo / ".no_exist" / COMMIT / "adapter_config.json", "")
    copy(blobcheck, source, usb)
    assert files_in(usb) == files_in(source) and (usb / mark.relative_to(source)).exists()


def test_one_revision_is_copied_and_a_ref_that_has_moved_needs_replace(blobcheck, source, usb):
    cache = Cache(source, FILES)
    copy(blobcheck, source, usb)
    newer = cache.add_revision("main", NEWER, FILES | {"config.json": b'{"new": 1}'})
    ref = usb / cache.repo.name / "refs/main"
    assert "refs/main" in copy(blobcheck, source, usb, status=1).stderr
    assert ref.read_text() == COMMIT
    copy(blobcheck, source, usb, "--replace")
    assert ref.read_text() == NEWER and blobcheck.report(usb).verdict == "clean"
    copy(blobcheck, newer, usb.with_name("one"))
    assert os.listdir(usb.with_name("one") / cache.repo.name / "snapshots") == [NEWER]


def test_a_file_that_was_edited_in_a_snapshot_there_is_left_alone(blobcheck, source, usb):
    Cache(source, FILES, has_tree=False)
    edited = Cache(usb, FILES, has_tree=False).snapshot / "config.json"
    edited.unlink()
    edited.write_text('{"mine": 1}')
    copy(blobcheck, source, usb, status=1)
    assert edited.read_text() == '{"mine": 1}'


def test_a_cache_that_lacks_a_symlink_and_has_a_bad_blob_is_made_whole(blobcheck, source, usb):
    Cache(source, FILES)
    theirs = Cache(usb, FILES)
    theirs.forget("sub/vocab.txt")
    zero(theirs.blob("model.safetensors"))
    copy(blobcheck, source, usb)
    assert files_in(usb) == files_in(source)


def test_a_repo_that_lacks_a_shard_is_not_copied(blobcheck, source, usb):
    Cache(source, sharded()).forget(SHARDS[1])
    assert f"{REPO} was not copied" in copy(blobcheck, source, usb, status=1).stderr
    assert not usb.exists()


def rehearse_copy_of_cache(blobcheck, source, usb):
    """Finds the place of the rename that installs the repo, and leaves no destination."""
    Cache(source, FILES)
    shim, args = Shim(blobcheck), ["copy", source, usb, "--no-state"]
    shim.run(args)
    last_rename = max(place for call, place, _ in shim.calls if call == "rename")
    shutil.rmtree(usb)
    return shim, args, last_rename


def test_a_copy_that_is_killed_as_it_installs_a_repo_writes_nothing_again(blobcheck, source, usb):
    shim, args, last_rename = rehearse_copy_of_cache(blobcheck, source, usb)
    shim.kill_at(args, "rename", last_rename)
    assert shim.run(args).returncode == 0
    assert [path for call, _, path in shim.calls if call == "write"] == []


def test_what_a_killed_copy_left_in_a_cache_can_be_purged(blobcheck, source, usb):
    shim, args, last_rename = rehearse_copy_of_cache(blobcheck, source, usb)
    Cache(usb, {"other": b"repo"}).repo.rename(usb / "models--other")
    shim.kill_at(args, "rename", last_rename)
    assert leftovers_in(usb) and blobcheck.report(usb).models == {"other": "ok"}
    assert blobcheck.run("quarantine", "purge", usb, "--yes").returncode == 0
    assert leftovers_in(usb) == []


def test_plain_files_are_sealed_there_and_hidden_and_unfinished_ones_stay(blobcheck, source, usb):
    files = {
        "a/m.gguf": gguf(),
        "a/m.png": b"preview",
        "README.md": b"hello",
        "b/same.gguf": gguf(),
    }
    make_directory(source, files | {".token": b"secret", "n.gguf.part": b"half"})
    assert "n.gguf.part" in copy(blobcheck, source, usb).stdout
    assert set(files_in(usb)) == {*files, "SHA256SUMS"} and not (usb / ".token").exists()
    report = blobcheck.report(usb)
    assert (report.verdict, report.store["sealed"]) == ("clean", 4)
    decay(usb / "a/m.gguf", KIB)
    assert "modified" not in blobcheck.report(usb).finding("digest-mismatch")


@pytest.mark.parametrize("fault", ["hole", "cut", "aria2", "open", "shard", "config", "list"])
def test_a_model_that_may_be_damaged_is_not_copied_and_the_others_are(
    blobcheck, source, usb, fault
):
    data = safetensors(size=5 * MIB)  # A part is written before the hole is judged.
    files = {
        "hole": {"m.safetensors": data[: 100 * KIB] + bytes(200 * KIB) + data[300 * KIB :]},
        "cut": {"m.safetensors": data[:-1]},
        "aria2": {"m.safetensors": data, "m.safetensors.aria2": b"x"},
        "open": {"m.safetensors": data},
        "shard": {name: data for name, data in sharded().items() if name != SHARDS[1]},
        "config": {"m.safetensors": data, "config.json": bytes(100)},
        "list": {"m.safetensors": data, "SHA256SUMS": bytes(100)},
    }[fault]
    make_directory(source / "bad", files)
    make_directory(source, {"good.gguf": gguf()})
    with open(source / "bad/m.safetensors" if fault == "open" else os.devnull, "ab"):
        assert " not copied" in copy(blobcheck, source, usb, status=1).stderr
    assert (set(files_in(usb)), leftovers_in(usb)) == ({"good.gguf", "SHA256SUMS"}, [])
    assert blobcheck.report(usb).verdict == "clean"


def test_a_publishers_digests_stay_the_publishers_and_a_list_goes_only_with_all_its_files(
    blobcheck, source, usb
):
    files = {"one.gguf": gguf(1), "two.gguf": gguf(2)}
    sums = "".join(f"{hex_of(data, 'md5')}  {name}\n" for name, data in files.items())
    make_directory(source, files | {"MD5SUMS": sums})
    decay(source / "two.gguf", KIB)
    assert "two.gguf was not copied" in copy(blobcheck, source, usb, status=1).stderr
    report = blobcheck.report(usb)
    assert (report.models, report.store.get("sealed", 0)) == ({"one.gguf": "ok"}, 0)
    decay(source / "two.gguf", KIB)
    copy(blobcheck, source, usb)
    assert (usb / "MD5SUMS").read_text() == sums and blobcheck.report(usb).verdict == "clean"


def test_one_model_brings_its_sidecar_and_its_configuration(blobcheck, source, usb):
    sidecar = json.dumps({"files": [{"hashes": {"SHA256": hex_of(safetensors(1))}}]})
    files = {"m.safetensors": safetensors(1), "m.civitai.info": sidecar, "config.json": "{}"}
    make_directory(source, files | {"other.gguf": gguf(), "notes.txt": "x"})
    copy(blobcheck, source / "m.safetensors", usb)
    assert set(files_in(usb)) == {*files, "SHA256SUMS"}


def test_an_index_goes_with_its_shards_and_not_with_a_model_of_a_like_name(blobcheck, source, usb):
    make_directory(source, sharded() | {"model.gguf": gguf(), "model.png": b"preview"})
    copy(blobcheck, source, usb, "--model", "model.gguf")
    assert set(files_in(usb)) == {"model.gguf", "model.png", "SHA256SUMS"}


def test_the_files_and_the_lines_that_the_destination_has_stay(blobcheck, source, usb):
    make_directory(source, {"new.gguf": gguf(1), "same.gguf": gguf(2)})
    theirs = b"# mine\n" + list_of({"old.gguf": gguf(3)})
    make_directory(usb, {"old.gguf": gguf(3), "same.gguf": gguf(2), "SHA256SUMS": theirs})
    assert "Verified same.gguf" in copy(blobcheck, source, usb).stdout
    assert (usb / "SHA256SUMS").read_bytes().startswith(theirs)
    assert blobcheck.report(usb).blobs["verified"] == 3


@pytest.mark.parametrize("there", ["unlisted", "longer", "listed", "edited", "only listed"])
def test_another_file_of_the_name_stays_unless_it_is_replaced(blobcheck, source, usb, there):
    make_directory(source, {"m.gguf": gguf(1)})
    theirs = gguf(2, size=64 * KIB) if there == "longer" else gguf(2)
    if there == "edited":
        copy(blobcheck, source, usb)
    make_directory(usb, {"m.gguf": theirs})
    if there in ("listed", "only listed"):
        blobcheck.run("seal", usb)
    if there == "only listed":
        (usb / "m.gguf").unlink()
    before = contents_of(usb)
    assert "--replace" in copy(blobcheck, source, usb, status=1).stderr
    assert contents_of(usb) == before
    copy(blobcheck, source, usb, "--replace")
    assert (usb / "m.gguf").read_bytes() == gguf(1) and blobcheck.report(usb).verdict == "clean"
    held = [path.read_bytes() for path in usb.glob(".blobcheck/quarantine/*.blob")]
    assert held == ([] if there == "only listed" else [theirs])


def test_a_file_that_decayed_there_is_repaired(blobcheck, source, usb):
    make_directory(source, {"m.gguf": gguf()})
    copy(blobcheck, source, usb)
    decay(usb / "m.gguf", KIB)
    assert "Repaired m.gguf" in copy(blobcheck, source, usb).stdout
    assert blobcheck.report(usb).verdict == "clean"


def test_an_edit_at_the_source_does_not_pass_for_the_version_that_is_there(blobcheck, source, usb):
    seal_and_protect(blobcheck, make_directory(source, {"m.gguf": gguf()}))
    copy(blobcheck, source, usb)
    invert_byte(source / "m.gguf", KIB)
    assert "seal --update" in copy(blobcheck, source, usb, status=1).stderr


def test_a_list_there_that_disagrees_with_what_replaced_a_file_is_reported(blobcheck, source, usb):
    make_directory(source, {"a/m.gguf": gguf(1)})
    make_directory(usb, {"a/m.gguf": gguf(2), "a/SHA256SUMS": list_of({"m.gguf": gguf(2)})})
    assert "SHA256SUMS" in copy(blobcheck, source, usb, "--replace", status=1).stderr


def test_the_parity_of_a_plain_file_travels(blobcheck, source, usb):
    data = gguf(size=MIB)
    make_old(make_directory(source, {"m.gguf": data}) / "m.gguf")
    seal_and_protect(blobcheck, source)
    copy(blobcheck, source, usb)
    decay(usb / "m.gguf", MIB)
    assert blobcheck.report("repair", usb, "--offline").verdict == "clean"
    assert (usb / "m.gguf").read_bytes() == data


def test_a_symlinked_directory_and_a_symlinked_file_arrive_as_real_ones(
    blobcheck, scratch, source, usb
):
    big = make_directory(scratch / "big", {"loras/l.gguf": gguf(1), "m.gguf": gguf(2)})
    source.mkdir()
    (source / "loras").symlink_to(big / "loras")
    (source / "m.gguf").symlink_to(big / "m.gguf")
    assert "Copied loras/l.gguf" in copy(blobcheck, source, usb).stdout
    assert not any(path.is_symlink() for path in usb.rglob("*"))
    assert blobcheck.report(usb).models == {"loras/l.gguf": "ok", "m.gguf": "ok"}


def test_a_symlink_to_an_unplugged_drive_fails_the_copy(blobcheck, scratch, source, usb):
    make_directory(source, {"m.gguf": gguf()})
    (source / "loras").symlink_to(scratch / "unplugged")
    assert "loras" in copy(blobcheck, source, usb, status=1).stderr


def test_a_name_stays_text_in_the_terminal(blobcheck, source, usb):
    make_directory(source, {"a\x1b[2Jb.gguf": gguf(), "c\x1b[2Jd.gguf": b""})
    done = copy(blobcheck, source, usb, status=1)
    assert "\x1b" not in done.stdout + done.stderr and "2Jb.gguf" in done.stdout


def test_what_the_user_put_in_a_snapshot_goes_with_it(blobcheck, source, usb):
    snapshot = Cache(source, FILES).snapshot
    make_directory(snapshot, {"chat_template.jinja": b"mine", "q4.gguf": gguf()})
    copy(blobcheck, source, usb)
    assert files_in(usb) == files_in(source)
    os.truncate(snapshot / "q4.gguf", KIB)
    assert "q4.gguf" in copy(blobcheck, source, usb.with_name("other"), status=1).stderr


@pytest.mark.parametrize("name", ["weights.bin", "model.tflite", f"images/{hex_of(b'data')}"])
def test_files_in_a_format_that_is_not_read_are_copied(blobcheck, source, usb, name):
    make_directory(source, {name: b"data", "labels.txt": b"cat"})
    copy(blobcheck, source, usb)
    assert set(files_in(usb)) == {name, "labels.txt", "SHA256SUMS"}
    assert blobcheck.report(usb).blobs["verified"] == 2


def test_a_plain_file_that_differs_from_the_digest_in_its_name_stays(blobcheck, source, usb):
    make_directory(source, {"m.gguf": gguf(), hex_of(b"one"): b"one", hex_of(b"two"): b"tw0"})
    copy(blobcheck, source, usb, status=1)
    assert set(files_in(usb)) == {"m.gguf", hex_of(b"one"), "SHA256SUMS"}


def test_the_files_beside_downloads_and_symlinked_models_are_copied(
    blobcheck, scratch, source, usb
):
    download_into(source / "repo", FILES)
    make_directory(source, {"notes.txt": b"mine"})
    (source / "loras").symlink_to(make_directory(scratch / "big", {"l.gguf": gguf()}))
    (source / "latest").symlink_to("repo")
    done = copy(blobcheck, source, usb)
    assert "Copied repo (" in done.stdout and "regular files: latest." in done.stdout
    assert {"notes.txt", "loras/l.gguf", "repo/sub/vocab.txt"} < set(files_in(usb))
    assert blobcheck.report(usb).verdict == "clean"


def test_one_model_brings_no_download_that_lies_beside_it(blobcheck, source, usb):
    download_into(source / "repo", FILES)
    make_directory(source, {"m.gguf": gguf()})
    copy(blobcheck, source, usb, "--model", "m.gguf")
    assert set(files_in(usb)) == {"m.gguf", "SHA256SUMS"}


@pytest.mark.parametrize(
    ("named", "arrived"),
    [
        ("q4.gguf", {"q4.gguf", "config.json"}),
        ("full", set(sharded())),
        (f"full/{SHARDS[1]}", set(sharded())),
    ],
)
def test_a_part_of_a_download_is_copied_alone_and_held_to_its_digests(
    blobcheck, source, usb, named, arrived
):
    files = {"q4.gguf": gguf(4), "q8.gguf": gguf(8), "config.json": b"{}"}
    download_into(source, files | {f"full/{name}": data for name, data in sharded().items()})
    copy(blobcheck, source / named, usb)
    assert set(files_in(usb)) == {*arrived, "SHA256SUMS"}
    assert blobcheck.report(usb).verdict == "clean"
    for name in ("q4.gguf", f"full/{SHARDS[0]}"):
        decay(source / name, KIB)
    copy(blobcheck, source / named, usb.with_name("other"), status=1)


def test_one_file_may_go_to_a_directory_beside_it(blobcheck, source):
    make_directory(source, {"m.gguf": gguf()})
    copy(blobcheck, source / "m.gguf", source / "models")
    assert set(files_in(source)) == {"m.gguf", "models/m.gguf", "models/SHA256SUMS"}


def test_a_pipeline_gets_its_index_only_once_it_is_whole(blobcheck, source, usb):
    weights = {f"{part}/model.safetensors": safetensors(part) for part in ("unet", "vae")}
    make_directory(source, weights | {"model_index.json": b"{}", "all.safetensors": safetensors()})
    os.truncate(source / "vae/model.safetensors", KIB)
    copy(blobcheck, source, usb, status=1)
    assert (usb / "unet").exists() and not (usb / "model_index.json").exists()
    make_directory(source, weights)
    copy(blobcheck, source, usb)
    assert (usb / "model_index.json").exists()


def test_a_closed_directorys_files_stay_private_and_a_program_stays_one(blobcheck, source, usb):
    make_directory(source, {"m.gguf": gguf(), "own/deep/m.gguf": gguf(1), "run.sh": b"true"})
    (source / "own").chmod(0o750)
    (source / "run.sh").chmod(0o4755)
    copy(blobcheck, source, usb)
    modes = [(usb / name).stat().st_mode for name in ("m.gguf", "own/deep/m.gguf", "run.sh")]
    assert [mode & 0o7777 for mode in modes] == [0o644, 0o640, 0o755]


def test_a_file_that_cannot_be_looked_at_is_not_just_left_out(blobcheck, source, usb):
    notes = make_directory(source, {"m.gguf": gguf(), "notes.txt": b"mine"}) / "notes.txt"
    shim, args = Shim(blobcheck), ["copy", source, usb, "--no-state"]
    shim.run(args)
    place = min(place for call, place, path in shim.calls if (call, path) == ("stat", notes))
    shutil.rmtree(usb)
    done = shim.run(args, Fault("stat", place, "EIO"))
    assert shim.spoilt == [notes] and (done.returncode, (usb / "notes.txt").exists()) == (0, True)
