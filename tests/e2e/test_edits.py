"""A user's edit of a plain file is not corruption, and nothing undoes it unasked."""

import os
import random
import shutil

import pytest

from support.files import KIB, MIB, decay, random_bytes, unnoticed, write_at, zero
from support.hub_stores import local_dir
from support.made_store import Dice, write
from support.model_files import (
    SHARDS,
    gguf,
    kinds_by_path,
    list_of,
    make_folder,
    make_old,
    seal_and_protect,
    sharded,
)
from support.ollama_store import Store
from support.watch import Watch

FILES = {"a/m.gguf": gguf(size=MIB // 2), "config.json": b'{"a": 1}', "notes.txt": b"first draft"}


@pytest.fixture
def folder(blobcheck, scratch):
    return seal_and_protect(blobcheck, make_folder(scratch / "weights", FILES))


def repair(blobcheck, folder, *options):
    return blobcheck.report("repair", folder, "--offline", *options)


def modified(report):
    return [finding["path"] for finding in report.findings if finding.get("modified")]


@pytest.mark.parametrize("command", ["repair", "repair --in-place", "prestart --strict --repair"])
def test_decay_is_repaired_and_an_edit_stays(blobcheck, folder, command):
    write(folder / "notes.txt", b"second draft")
    decay(folder / "a/m.gguf", 9 * KIB)
    report = blobcheck.report(*command.split(), folder, "--offline", "--quarantine")
    assert (report.verdict, modified(report)) == ("damaged", ["notes.txt"])
    assert (folder / "a/m.gguf").read_bytes() == FILES["a/m.gguf"]
    assert (folder / "notes.txt").read_bytes() == b"second draft"


def test_the_report_calls_it_modified_and_its_advice_records_the_edit(blobcheck, folder):
    write(folder / "a/m.gguf", gguf(seed=1))
    text = blobcheck.run(folder).stdout
    assert "1 file was modified" in text and "was written to" in text and "--revert" in text
    assert "corrupt" not in text and "damaged" not in text
    (command,) = blobcheck.report(folder).commands
    assert command == ["blobcheck", "seal", str(folder), "--update"]
    assert blobcheck.run(*command[1:]).returncode == 0
    assert blobcheck.report(folder).verdict == "clean"


def test_revert_undoes_an_edit_keeps_it_in_quarantine_and_never_blames_the_memory(
    blobcheck, folder
):
    for draft in (b"second", b"third", b"fourth"):
        write(folder / "notes.txt", draft)
        report = repair(blobcheck, folder, "--revert")
        assert (folder / "notes.txt").read_bytes() == FILES["notes.txt"]
        assert (folder / report.finding("digest-mismatch")["quarantined_to"]).read_bytes() == draft
        assert report.verdict == "clean" and "memtest" not in str(report.json)


def test_the_report_shows_a_run_of_zeros_in_a_modified_file(blobcheck, folder):
    write_at(folder / "a/m.gguf", 64 * KIB, bytes(64 * KIB))
    finding = blobcheck.report(folder).finding("zero-ranges")
    assert finding["modified"] and "zero" in finding["action"]


def test_a_good_download_with_an_older_mtime_than_the_bad_one_is_modified(blobcheck, folder):
    make_old(write(folder / "config.json", b'{"a": 2}'))
    assert modified(repair(blobcheck, folder)) == ["config.json"]


@pytest.mark.parametrize("harm", [zero, lambda path: path.write_bytes(b"")])
def test_a_blank_file_is_never_modified_and_never_renewed(blobcheck, folder, harm):
    harm(folder / "notes.txt")
    assert blobcheck.run("seal", folder, "--update").returncode == 1
    report = repair(blobcheck, folder)
    assert (report.verdict, modified(report)) == ("clean", [])
    assert (folder / "notes.txt").read_bytes() == FILES["notes.txt"]


@pytest.mark.parametrize("options", [[], ["--in-place"]])
def test_a_file_that_was_repaired_is_repaired_again(blobcheck, folder, options):
    for offset in (9 * KIB, MIB):
        decay(folder / "a/m.gguf", offset)
        assert repair(blobcheck, folder, *options).verdict == "clean"


def test_with_no_record_only_a_file_that_is_later_than_its_list_is_modified(blobcheck, scratch):
    folder = make_folder(scratch / "published", FILES | {"SHA256SUMS": list_of(FILES)})
    make_old(write(folder / "config.json", b"decayed"))
    os.utime(folder / "SHA256SUMS", (1.5e9, 1.5e9))
    write(folder / "notes.txt", b"edited")
    assert modified(blobcheck.report(folder)) == ["notes.txt"]

    write(folder / "new.txt", b"this moves the mtime of the list")
    assert blobcheck.run("seal", folder).returncode == 0
    report = blobcheck.report(folder)
    assert (modified(report), len(report.faults)) == (["notes.txt"], 2)


def test_with_a_damaged_record_no_edit_passes_for_decay(blobcheck, folder):
    write(folder / "notes.txt", b"second draft")
    write(folder / "new.txt", b"this moves the mtime of the list")
    blobcheck.run("seal", folder)
    zero(folder / ".blobcheck/file-records")
    for _ in range(2):
        assert modified(repair(blobcheck, folder)) == ["notes.txt"]
        blobcheck.run("protect", folder)


def test_with_a_damaged_record_no_decay_is_renewed(blobcheck, folder):
    decay(folder / "notes.txt")
    zero(folder / ".blobcheck/file-records")
    for _ in range(2):
        done = blobcheck.run("seal", folder, "--update")
        assert done.returncode == 1 and "record is lost" in done.stderr


@pytest.mark.parametrize("place", ["..", "a"])
def test_a_repair_from_above_or_below_uses_the_protection_and_keeps_the_record_current(
    blobcheck, folder, place
):
    top = folder.parent / "top"
    top.mkdir()
    folder = folder.rename(top / "weights")
    decay(folder / "a/m.gguf", 9 * KIB)
    (command,) = blobcheck.report((folder / place).resolve()).commands
    assert blobcheck.report(*command[1:], "--offline").verdict == "clean"
    decay(folder / "a/m.gguf", 9 * KIB)
    assert repair(blobcheck, folder).verdict == "clean"


def test_putting_back_an_older_list_undoes_no_edit(blobcheck, folder):
    older = (folder / "SHA256SUMS").read_bytes()
    write(folder / "notes.txt", b"second draft")
    for _ in range(2):
        blobcheck.run("seal", folder, "--update")
    write(folder / "SHA256SUMS", older)
    assert modified(repair(blobcheck, folder)) == ["notes.txt"]


def test_a_digit_that_decays_in_a_sealed_list_is_not_blamed_on_its_file(blobcheck, scratch):
    folder = make_folder(scratch / "sealed", FILES)
    blobcheck.run("seal", folder)
    listed = (folder / "SHA256SUMS").read_bytes()
    with unnoticed(folder / "SHA256SUMS") as path:
        write(path, (b"0" if listed[:1] != b"0" else b"1") + listed[1:])
    assert kinds_by_path(blobcheck.report(folder))["SHA256SUMS"] == "manifest-invalid"


def test_a_moved_file_of_a_local_dir_is_found_and_not_copied_back(blobcheck, scratch):
    made = local_dir(scratch / "download", Dice(1))
    blobcheck.run("protect", made.path)
    made.victim.rename(made.path / "renamed")
    assert repair(blobcheck, made.path).finding("missing")["found_at"] == "renamed"
    assert not made.victim.exists()


@pytest.mark.parametrize("part", ["a", "a/m.gguf"])
def test_a_check_of_a_part_of_the_directory_finds_the_record_and_advises_a_check_of_all_of_it(
    blobcheck, folder, part
):
    make_old(write(folder / "a/m.gguf", gguf(seed=1)))
    report = blobcheck.report(folder / part)
    assert (modified(report), report.commands) == (["m.gguf"], [["blobcheck", str(folder)]])


def test_protection_elsewhere_records_the_files_of_a_publishers_list(blobcheck, scratch):
    folder = make_folder(scratch / "published", FILES | {"SHA256SUMS": list_of(FILES)})
    make_old(folder / "SHA256SUMS")
    blobcheck.run("protect", folder, "--to", scratch / "disk")
    decay(folder / "config.json")
    assert modified(blobcheck.report(folder)) == []
    assert repair(blobcheck, folder, "--from", scratch / "disk").verdict == "clean"


def test_a_file_that_was_renamed_over_one_with_the_same_mtime_stays(blobcheck, scratch):
    folder = make_folder(scratch / "unpacked", {"new.txt": b"new", "old.txt": b"old"})
    for path in folder.iterdir():
        make_old(path)
    blobcheck.run("seal", folder)
    blobcheck.run("protect", folder)
    (folder / "new.txt").rename(folder / "old.txt")
    assert modified(repair(blobcheck, folder)) == ["old.txt"]
    assert [path.read_bytes() for path in folder.glob("*.txt")] == [b"new"]


def test_an_edit_in_a_local_dir_is_neither_repaired_nor_quarantined(blobcheck, scratch):
    made = local_dir(scratch / "download", Dice(1))
    blobcheck.run("protect", made.path)
    file = made.victim
    write(file, b"edited")
    report = repair(blobcheck, made.path, "--quarantine")
    assert (file.read_bytes(), len(modified(report)), report.commands) == (b"edited", 1, [])
    assert repair(blobcheck, made.path, "--revert").verdict == "clean"


@pytest.mark.parametrize("move", [os.rename, lambda a, b: (shutil.copy(a, b), os.remove(a))])
@pytest.mark.parametrize("name", ["a/m.gguf", "notes.txt"])
def test_a_moved_file_is_found_and_not_copied_back(blobcheck, folder, name, move):
    new = "renamed" + os.path.splitext(name)[1]
    move(folder / name, folder / new)
    report = repair(blobcheck, folder)
    assert report.finding("missing")["found_at"] == new
    assert not (folder / name).exists()
    (command,) = report.commands
    assert command[1] == "seal" and blobcheck.run(*command[1:]).returncode == 0
    assert blobcheck.report(folder).verdict == "clean"


def test_a_moved_file_that_was_sealed_under_its_new_path_is_not_copied_back(blobcheck, folder):
    (folder / "notes.txt").rename(folder / "old-notes.txt")
    blobcheck.run("seal", folder)
    assert repair(blobcheck, folder).finding("missing")["found_at"] == "old-notes.txt"
    assert not (folder / "notes.txt").exists()


def test_only_a_repair_by_hand_brings_back_a_deleted_file(blobcheck, folder):
    (folder / "notes.txt").unlink()
    blobcheck.run("prestart", folder, "--repair", "--offline")
    assert not (folder / "notes.txt").exists()
    assert repair(blobcheck, folder).verdict == "clean"
    assert (folder / "notes.txt").read_bytes() == FILES["notes.txt"]


@pytest.mark.parametrize("name", ["a/m.gguf", "notes.txt"])
def test_a_deleted_file_is_missing_though_a_store_lies_beside_its_directory(
    blobcheck, scratch, name
):
    Store(scratch / "disk/ollama").add_model()
    folder = make_folder(scratch / "disk/weights", {name: FILES[name]})
    blobcheck.run("seal", folder)
    (folder / name).unlink()
    assert kinds_by_path(blobcheck.report(scratch / "disk")) == {f"weights/{name}": "missing"}


def move_it(folder):
    (folder / "a").rename(folder / "b")


def move_it_by_copying(folder):
    shutil.copytree(folder / "a", folder / "b")
    shutil.rmtree(folder / "a")


def lose_the_list(folder):
    (folder / "SHA256SUMS").unlink()


@pytest.mark.parametrize("then", [lambda _: None, move_it, move_it_by_copying, lose_the_list])
def test_seal_never_records_decay(blobcheck, folder, then):
    decay(folder / "a/m.gguf", 9 * KIB)
    then(folder)
    done = blobcheck.run("seal", folder, "--update")
    assert done.returncode == 1 and "corrupt" in done.stderr
    assert repair(blobcheck, folder).verdict == "clean"
    assert [path.read_bytes() for path in folder.glob("*/m.gguf")] == [FILES["a/m.gguf"]]


@pytest.mark.parametrize("was_sealed", [False, True])
def test_seal_fails_while_a_shard_is_absent(blobcheck, scratch, was_sealed):
    folder = make_folder(scratch / "sharded", sharded())
    if was_sealed:
        assert blobcheck.run("seal", folder).returncode == 0
    (folder / SHARDS[1]).unlink()
    done = blobcheck.run("seal", folder, "--update")
    assert done.returncode == 1 and SHARDS[1] in done.stderr


def test_a_report_counts_the_digests_that_seal_took_apart_from_a_publishers(blobcheck, scratch):
    published = {"config.json": FILES["config.json"]}
    folder = make_folder(scratch / "mixed", FILES | {"SHA256SUMS": list_of(published)})
    blobcheck.run("seal", folder)
    blobcheck.run("protect", folder)
    report = blobcheck.report(folder)
    assert (report.blobs["verified"], report.store["sealed"]) == (3, 2)
    assert "2 only as unchanged since sealing" in blobcheck.run(folder).stdout


def test_merge_keeps_both_fields(blobcheck, scratch, folder):
    write(folder / "notes.txt", b"second draft")
    shards = [
        write(
            scratch / f"{i}.json",
            blobcheck.run(folder, "--shard", f"{i}/2", "--format", "json").stdout,
        )
        for i in (0, 1)
    ]
    merged = blobcheck.report("merge", *shards)
    assert (modified(merged), merged.store["sealed"]) == (["notes.txt"], 2)


class Life:
    """A sealed directory, and what its user believes that it holds."""

    def __init__(self, blobcheck, folder, seed):
        self.blobcheck, self.folder, self.dice = blobcheck, folder, random.Random(seed)
        self.files = {f"f{i}.dat": self.content() for i in range(4)}
        self.protected = {}  # The content that each file had at the last `protect`.
        self.decayed, self.story = set(), []
        make_folder(folder, self.files)
        self.seal()
        self.protect()

    def content(self):
        return random_bytes(self.dice.choice([300, 5 * KIB, MIB + KIB]), self.dice.random())

    def some_file(self):
        return self.dice.choice(sorted(self.files))

    def save(self, name):
        self.files[name] = self.content()
        self.decayed.discard(name)
        return self.files[name]

    def edit(self):
        name = self.some_file()
        write(self.folder / name, self.save(name))

    def replace(self):
        name = self.some_file()
        new = write(self.folder / ".new", self.save(name))
        os.utime(new, (0, self.dice.uniform(1e9, 1.5e9)))
        new.rename(self.folder / name)

    def move(self):
        old, new = self.some_file(), f"d{len(self.story)}/moved.dat"
        (self.folder / new).parent.mkdir()
        (self.folder / old).rename(self.folder / new)
        self.files[new] = self.files.pop(old)
        self.decayed = {new if name == old else name for name in self.decayed}

    def decay(self):
        name = self.some_file()
        if self.protected.get(name) == self.files[name] and name not in self.decayed:
            decay(self.folder / name, self.dice.randrange(len(self.files[name])))
            self.decayed.add(name)

    def seal(self):
        self.blobcheck.run("seal", self.folder, *self.dice.choice([[], ["--update"]]))

    def protect(self):
        if self.blobcheck.report("protect", self.folder).verdict == "clean":
            self.protected = dict(self.files)

    def repair(self):
        repair(self.blobcheck, self.folder, *self.dice.choice([[], ["--in-place"]]))

    def watch(self):
        """It runs until it has repaired a canary, so it has had its chance with the others."""
        canary = self.folder / "canary"
        write(canary, b"canary")
        self.blobcheck.run("seal", self.folder)
        self.blobcheck.run("protect", self.folder)
        with unnoticed(canary):
            write(canary, b"canarx")
        with Watch(self.blobcheck, self.folder, "--repair", "--offline", "--protect") as watch:
            watch.wait_for("repaired", canary)
        canary.unlink()
        listed = (self.folder / "SHA256SUMS").read_text().splitlines(keepends=True)
        write(self.folder / "SHA256SUMS", "".join(x for x in listed if "canary" not in x))

    def assert_no_edit_is_undone(self):
        for name in self.files.keys() - self.decayed:
            assert (self.folder / name).read_bytes() == self.files[name], (name, self.story)


@pytest.mark.parametrize("seed", range(6))
def test_no_edit_is_undone_and_no_decay_becomes_unrepairable(blobcheck, scratch, seed):
    life = Life(blobcheck, scratch / "weights", seed)
    steps = ["edit", "replace", "move", "decay", "decay", "seal", "protect", "protect", "repair"]
    story = life.dice.choices(steps, k=30)
    story.insert(life.dice.randrange(10, 30), "watch")
    for step in story:
        life.story.append(step)
        getattr(life, step)()
        life.assert_no_edit_is_undone()

    blobcheck.run("seal", life.folder, "--update")
    assert repair(blobcheck, life.folder).verdict == "clean", life.story
    life.decayed.clear()
    life.assert_no_edit_is_undone()
