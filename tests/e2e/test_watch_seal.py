"""`watch --seal` seals what is complete and intact, and nothing else."""

import json
import subprocess
import time

import pytest

from support.files import KIB, MIB, decay, digest_of, fill_disk, write_at
from support.model_files import (
    SHARDS,
    download_into,
    gguf,
    list_of,
    make_directory,
    safetensors,
    sharded,
)
from support.needs import needs_root
from support.watch import QUIET, Watch, wait_until

ALL = ("--seal", "--protect", "--repair", "--offline")


def lines_of(directory):
    path = directory / "SHA256SUMS"
    return sorted(path.read_bytes().splitlines(True)) if path.exists() else []


def lines_for(files):
    return sorted(list_of(files).splitlines(True))


def alarms(watch):
    return watch.logged("damaged") + watch.logged("unverified")


def bytes_read(watch):
    return int(watch.figure("io", "rchar"))


def test_old_and_new_model_files_are_sealed_and_protected_with_no_alarm(blobcheck, scratch):
    files = {"old.gguf": gguf(1), "loras/new.safetensors": safetensors(2)}
    root = make_directory(scratch / "models", {"old.gguf": gguf(1), "notes.txt": b"mine"})
    with Watch(blobcheck, root, *ALL) as watch:
        make_directory(root, {"loras/new.safetensors": safetensors(2)})
        for name in files:
            watch.wait_for("protected", root / name)
        assert (lines_of(root), alarms(watch)) == (lines_for(files), [])
        decay(root / "old.gguf", KIB)
        watch.wait_for("repaired", root / "old.gguf")
    assert (root / "old.gguf").read_bytes() == gguf(1)
    assert lines_of(root) == lines_for(files)


def test_an_empty_directory_gets_its_first_model_sealed(blobcheck, scratch):
    (scratch / "models/checkpoints").mkdir(parents=True)
    with Watch(blobcheck, scratch / "models", *ALL) as watch:
        (scratch / "models/checkpoints/m.gguf").write_bytes(gguf())
        watch.wait_for("protected", scratch / "models/checkpoints/m.gguf")
    assert blobcheck.report(scratch / "models").verdict == "clean"


def test_an_edit_and_a_move_are_sealed_with_no_alarm_and_a_deletion_is_reported(blobcheck, scratch):
    root = make_directory(scratch / "models", {f"{n}.gguf": gguf(n) for n in (1, 2, 3)})
    with Watch(blobcheck, root, *ALL) as watch:
        for name in ("1.gguf", "2.gguf", "3.gguf"):
            watch.wait_for("protected", root / name)
        (root / "1.gguf").write_bytes(gguf(1)[:-4] + b"next")
        (root / "2.gguf").rename(root / "moved.gguf")
        edited = watch.wait_for("protected", root / "1.gguf")
        watch.wait_for("verified", root / "moved.gguf")
        assert (edited["digest"], alarms(watch)) == (digest_of(gguf(1)[:-4] + b"next"), [])
        (root / "3.gguf").unlink()
        assert watch.wait_for("damaged", root / "3.gguf")["finding"]["kind"] == "missing"
    assert lines_of(root) == lines_for(
        {"1.gguf": (root / "1.gguf").read_bytes(), "moved.gguf": gguf(2), "3.gguf": gguf(3)}
    )
    assert watch.logged("repaired") == []


def test_a_file_waits_for_its_writer_its_control_file_and_its_shards(blobcheck, scratch):
    files = sharded() | {"open.gguf": gguf(1), "aria.gguf": gguf(2), "aria.gguf.aria2": b"\0\1"}
    last = files.pop(SHARDS[2])
    root = make_directory(scratch / "models", files)
    with (root / "open.gguf").open("ab") as writer, Watch(blobcheck, root, *ALL) as watch:
        time.sleep(QUIET)
        (root / "ready.gguf").write_bytes(gguf(3))
        watch.wait_for("protected", root / "ready.gguf")
        assert lines_of(root) == lines_for({"ready.gguf": gguf(3)})
        writer.close()
        (root / "aria.gguf.aria2").unlink()
        (root / SHARDS[2]).write_bytes(last)
        for name in (*SHARDS, "open.gguf", "aria.gguf"):
            watch.wait_for("protected", root / name)
    assert blobcheck.report(root).verdict == "clean"


def test_the_empty_file_that_firefox_keeps_during_a_download_raises_no_alarm(blobcheck, scratch):
    files = {"m.gguf": b"", "m.Xy_1.gguf.part": gguf()[:KIB], "other.gguf": b""}
    root = make_directory(scratch / "models", files)
    assert blobcheck.run("seal", root).returncode == 1 and lines_of(root) == []
    with Watch(blobcheck, root, *ALL) as watch:
        watch.wait_for("damaged", root / "other.gguf")
        time.sleep(QUIET)
        (root / "m.Xy_1.gguf.part").write_bytes(gguf())
        (root / "m.Xy_1.gguf.part").rename(root / "m.gguf")
        watch.wait_for("protected", root / "m.gguf")
    assert watch.logged("damaged", root / "m.gguf") == []


def test_a_shard_is_not_missing_while_the_one_before_it_is_being_written(blobcheck, scratch):
    files = sharded()
    second, _ = files.pop(SHARDS[1]), files.pop(SHARDS[2])
    root = make_directory(scratch / "models", files)
    with (root / SHARDS[1]).open("wb") as writer, Watch(blobcheck, root, *ALL) as watch:
        time.sleep(2 * QUIET)
        assert watch.logged("damaged") == []
        writer.write(second)
        writer.close()
        assert watch.wait_for("damaged", root / SHARDS[2])["finding"]["kind"] == "missing"


@pytest.mark.parametrize("place", [".", "loras"])
def test_a_directory_that_hf_downloads_into_is_still_sealed_and_repaired(blobcheck, scratch, place):
    root = make_directory(scratch / "models", {"loras/old.gguf": gguf(1)})
    old, new = root / "loras/old.gguf", root / "loras/new.gguf"
    with Watch(blobcheck, root, *ALL) as watch:
        watch.wait_for("protected", old)
        download_into(root / place, {"hf.gguf": gguf(2)})
        watch.wait_for("protected", root / place / "hf.gguf")
        new.write_bytes(gguf(3))
        watch.wait_for("protected", new)
        assert watch.logged("damaged") == []
        decay(old, KIB)
        watch.wait_for("repaired", old)
    assert old.read_bytes() == gguf(1) and watch.messages_with("not sealed") == []
    lines = b"".join(path.read_bytes() for path in root.rglob("SHA256SUMS"))
    assert [lines.count(name) for name in (b"old.gguf", b"new.gguf", b"hf.gguf")] == [1, 1, 0]


def test_a_suspect_file_is_reported_once_read_once_and_sealed_when_it_is_replaced(
    blobcheck, scratch
):
    good = gguf(size=4 * MIB)
    root = make_directory(scratch / "models", {"m.gguf": good})
    write_at(root / "m.gguf", 3 * MIB, bytes(2 * MIB))
    with Watch(blobcheck, root, *ALL) as watch:
        assert "looks corrupt" in watch.wait_for_message("not sealed")
        before = bytes_read(watch)
        (root / "other.gguf").write_bytes(gguf(1))
        watch.wait_for("protected", root / "other.gguf")
        assert bytes_read(watch) - before < 4 * MIB
        assert lines_of(root) == lines_for({"other.gguf": gguf(1)})
        (root / "m.gguf").write_bytes(good)
        watch.wait_for("protected", root / "m.gguf")
    assert len(watch.messages_with("not sealed")) == 1


def test_a_file_that_ends_in_zeros_which_nothing_can_judge_is_not_sealed(blobcheck, scratch):
    root = make_directory(scratch / "models", {"m.bin": b"tjgg" + b"x" * KIB + bytes(MIB)})
    with Watch(blobcheck, root, *ALL) as watch:
        assert "zeros" in watch.wait_for_message("not sealed")
    assert lines_of(root) == []


def test_a_broken_edit_and_corruption_are_reported_and_keep_their_digests(blobcheck, scratch):
    files = {"cut.gguf": gguf(1), "decayed.gguf": gguf(2)}
    root = make_directory(scratch / "models", files)
    with Watch(blobcheck, root, "--seal") as watch:
        for name in files:
            watch.wait_for("verified", root / name)
        (root / "cut.gguf").write_bytes(gguf(1)[:-100])
        decay(root / "decayed.gguf", KIB)
        for name in files:
            watch.wait_for("damaged", root / name)
    assert lines_of(root) == lines_for(files)


@pytest.mark.parametrize("more", [[], ["--protect"]], ids=["alone", "protected"])
def test_decay_in_a_file_that_was_touched_earlier_is_not_sealed_as_an_edit(
    blobcheck, scratch, more
):
    root = make_directory(scratch / "models", {"m.gguf": gguf()})
    records = root / ".blobcheck/file-records"
    with Watch(blobcheck, root, "--seal", *more) as watch:
        watch.wait_for("protected" if more else "verified", root / "m.gguf")
        time.sleep(QUIET)
        before = records.read_bytes()
        (root / "m.gguf").touch()
        wait_until(lambda: records.read_bytes() != before)
        decay(root / "m.gguf", KIB)
        assert "modified" not in watch.wait_for("damaged", root / "m.gguf")["finding"]
    assert lines_of(root) == lines_for({"m.gguf": gguf()})


@pytest.mark.parametrize(
    "record",
    [
        {"SHA256SUMS": list_of({"m.gguf": gguf(1)})},
        {"m.cm-info.json": json.dumps({"Hashes": {"SHA256": digest_of(gguf(1))[7:]}}).encode()},
    ],
    ids=["list", "sidecar"],
)
def test_a_digest_that_came_with_the_file_is_never_renewed(blobcheck, scratch, record):
    root = make_directory(scratch / "models", {"m.gguf": gguf(1)} | record)
    with Watch(blobcheck, root, *ALL) as watch:
        watch.wait_for("protected", root / "m.gguf")
        (root / "m.gguf").write_bytes(gguf(2))
        assert watch.wait_for("damaged", root / "m.gguf")["finding"]["modified"]
        (root / "new.gguf").write_bytes(gguf(3))
        watch.wait_for("protected", root / "new.gguf")
    assert lines_for({"m.gguf": gguf(2)})[0] not in lines_of(root)
    assert (root / "m.gguf").read_bytes() == gguf(2)


@needs_root
@pytest.mark.parametrize("trouble", ["read-only", "full"])
def test_a_list_that_cannot_be_written_gets_one_line_and_is_written_later(
    blobcheck, scratch, mount, trouble
):
    disk = mount(scratch / "small", "size=8m")
    root = make_directory(disk / "models", {"m.gguf": gguf(size=MIB)})
    if trouble == "full":
        filler = fill_disk(disk)
    else:
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    with Watch(blobcheck, root, "--seal") as watch:
        watch.wait_for_message("nothing was sealed")
        time.sleep(QUIET)
        assert bytes_read(watch) < 3 * MIB
        if trouble == "full":
            filler.unlink()
        else:
            subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
        watch.wait_for("verified", root / "m.gguf")
    assert len(watch.messages_with("nothing was sealed")) == 1
