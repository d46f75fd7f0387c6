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
    make_directory,
    make_old,
    seal_and_protect,
    sharded,
)
from support.ollama_store import Store
from support.watch import Watch

FILES = {"a/m.gguf": gguf(size=MIB // 2), "config.json": b'{"a": 1}', "notes.txt": b"first draft"}


@pytest.fixture
def directory(blobcheck, scratch):
    return seal_and_protect(blobcheck, make_directory(scratch / "weights", FILES))


def repair(blobcheck, directory, *options):
    return blobcheck.report("repair", directory, "--offline", *options)


def modified(report):
    return [finding["path"] for finding in report.findings if finding.get("modified")]


@pytest.mark.parametrize("command", ["repair", "repair --in-place", "prestart --strict --repair"])
def test_decay_is_repaired_and_an_edit_stays(blobcheck, directory, command):
    write(directory / "notes.txt", b"second draft")
    decay(directory / "a/m.gguf", 9 * KIB)
    report = blobcheck.report(*command.split(), directory, "--offline", "--quarantine")
    assert (report.verdict, modified(report)) == ("damaged", ["notes.txt"])
    assert (directory / "a/m.gguf").read_bytes() == FILES["a/m.gguf"]
    assert (directory / "notes.txt").read_bytes() == b"second draft"


def test_the_report_calls_it_modified_and_its_advice_records_the_edit(blobcheck, directory):
    write(directory / "a/m.gguf", gguf(seed=1))
    text = blobcheck.run(directory).stdout
    assert "1 file was modified" in text and "was written to" in text and "--revert" in text
    assert "corrupt" not in text and "damaged" not in text
    (command,) = blobcheck.report(directory).commands
    assert command == ["blobcheck", "seal", str(directory), "--update"]
    assert blobcheck.run(*command[1:]).returncode == 0
    assert blobcheck.report(directory).verdict == "clean"


def test_revert_undoes_an_edit_keeps_it_in_quarantine_and_never_blames_the_memory(
    blobcheck, directory
):
    for draft in (b"second", b"third", b"fourth"):
        write(directory / "notes.txt", draft)
        report = repair(blobcheck, directory, "--revert")
        assert (directory / "notes.txt").read_bytes() == FILES["notes.txt"]
        assert (
            directory / report.finding("digest-mismatch")["quarantined_to"]
        ).read_bytes() == draft
        assert report.verdict == "clean" and "memtest" not in str(report.json)


def test_the_report_shows_a_run_of_zeros_in_a_modified_file(blobcheck, directory):
    write_at(directory / "a/m.gguf", 64 * KIB, bytes(64 * KIB))
    finding = blobcheck.report(directory).finding("zero-ranges")
    assert finding["modified"] and "zero" in finding["action"]


def test_a_good_download_with_an_older_mtime_than_the_bad_one_is_modified(blobcheck, directory):
    make_old(write(directory / "config.json", b'{"a": 2}'))
    assert modified(repair(blobcheck, directory)) == ["config.json"]


@pytest.mark.parametrize("harm", [zero, lambda path: path.write_bytes(b"")])
def test_a_blank_file_is_never_modified_and_never_renewed(blobcheck, directory, harm):
    harm(directory / "notes.txt")
    assert blobcheck.run("seal", directory, "--update").returncode == 1
    report = repair(blobcheck, directory)
    assert (report.verdict, modified(report)) == ("clean", [])
    assert (directory / "notes.txt").read_bytes() == FILES["notes.txt"]


@pytest.mark.parametrize("options", [[], ["--in-place"]])
def test_a_file_that_was_repaired_is_repaired_again(blobcheck, directory, options):
    for offset in (9 * KIB, MIB):
        decay(directory / "a/m.gguf", offset)
        assert repair(blobcheck, directory, *options).verdict == "clean"


def test_with_no_record_only_a_file_that_is_later_than_its_list_is_modified(blobcheck, scratch):
    directory = make_directory(scratch / "published", FILES | {"SHA256SUMS": list_of(FILES)})
    make_old(write(directory / "config.json", b"decayed"))
    os.utime(directory / "SHA256SUMS", (1.5e9, 1.5e9))
    write(directory / "notes.txt", b"edited")
    assert modified(blobcheck.report(directory)) == ["notes.txt"]

    write(directory / "new.txt", b"this moves the mtime of the list")
    assert blobcheck.run("seal", directory).returncode == 0
    report = blobcheck.report(directory)
    assert (modified(report), len(report.faults)) == (["notes.txt"], 2)


def test_with_a_damaged_record_no_edit_passes_for_decay(blobcheck, directory):
    write(directory / "notes.txt", b"second draft")
    write(directory / "new.txt", b"this moves the mtime of the list")
    blobcheck.run("seal", directory)
    zero(directory / ".blobcheck/file-records")
    for _ in range(2):
        assert modified(repair(blobcheck, directory)) == ["notes.txt"]
        blobcheck.run("protect", directory)


def test_with_a_damaged_record_no_decay_is_renewed(blobcheck, directory):
    decay(directory / "notes.txt")
    zero(directory / ".blobcheck/file-records")
    for _ in range(2):
        done = blobcheck.run("seal", directory, "--update")
        assert done.returncode == 1 and "record is lost" in done.stderr


@pytest.mark.parametrize("place", ["..", "a"])
def test_a_repair_from_above_or_below_uses_the_protection_and_keeps_the_record_current(
    blobcheck, directory, place
):
    top = directory.parent / "top"
    top.mkdir()
    directory = directory.rename(top / "weights")
    decay(directory / "a/m.gguf", 9 * KIB)
    (command,) = blobcheck.report((directory / place).resolve()).commands
    assert blobcheck.report(*command[1:], "--offline").verdict == "clean"
    decay(directory / "a/m.gguf", 9 * KIB)
    assert repair(blobcheck, directory).verdict == "clean"


def test_putting_back_an_older_list_undoes_no_edit(blobcheck, directory):
    older = (directory / "SHA256SUMS").read_bytes()
    write(directory / "notes.txt", b"second draft")
    for _ in range(2):
        blobcheck.run("seal", directory, "--update")
    write(directory / "SHA256SUMS", older)
    assert modified(repair(blobcheck, directory)) == ["notes.txt"]


def test_a_digit_that_decays_in_a_sealed_list_is_not_blamed_on_its_file(blobcheck, scratch):
    directory = make_directory(scratch / "sealed", FILES)
    blobcheck.run("seal", directory)
    listed = (directory / "SHA256SUMS").read_bytes()
    with unnoticed(directory / "SHA256SUMS") as path:
        write(path, (b"0" if listed[:1] != b"0" else b"1") + listed[1:])
    assert kinds_by_path(blobcheck.report(directory))["SHA256SUMS"] == "manifest-invalid"


def test_a_moved_file_of_a_local_dir_is_found_and_not_copied_back(blobcheck, scratch):
    made = local_dir(scratch / "download", Dice(1))
    blobcheck.run("protect", made.path)
    made.victim.rename(made.path / "renamed")
    assert repair(blobcheck, made.path).finding("missing")["found_at"] == "renamed"
    assert not made.victim.exists()


@pytest.mark.parametrize("part", ["a", "a/m.gguf"])
def test_a_check_of_a_part_of_the_directory_finds_the_record_and_advises_a_check_of_all_of_it(
    blobcheck, directory, part
):
    make_old(write(directory / "a/m.gguf", gguf(seed=1)))
    report = blobcheck.report(directory / part)
    assert (modified(report), report.commands) == (["m.gguf"], [["blobcheck", str(directory)]])


def test_protection_elsewhere_records_the_files_of_a_publishers_list(blobcheck, scratch):
    directory = make_directory(scratch / "published", FILES | {"SHA256SUMS": list_of(FILES)})
    make_old(directory / "SHA256SUMS")
    blobcheck.run("protect", directory, "--to", scratch / "disk")
    decay(directory / "config.json")
    assert modified(blobcheck.report(directory)) == []
    assert repair(blobcheck, directory, "--from", scratch / "disk").verdict == "clean"


def test_a_file_that_was_renamed_over_one_with_the_same_mtime_stays(blobcheck, scratch):
    directory = make_directory(scratch / "unpacked", {"new.txt": b"new", "old.txt": b"old"})
    for path in directory.iterdir():
        make_old(path)
    blobcheck.run("seal", directory)
    blobcheck.run("protect", directory)
    (directory / "new.txt").rename(directory / "old.txt")
    assert modified(repair(blobcheck, directory)) == ["old.txt"]
    assert [path.read_bytes() for path in directory.glob("*.txt")] == [b"new"]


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
def test_a_moved_file_is_found_and_not_copied_back(blobcheck, directory, name, move):
    new = "renamed" + os.path.splitext(name)[1]
    move(directory / name, directory / new)
    report = repair(blobcheck, directory)
    assert report.finding("missing")["found_at"] == new
    assert not (directory / name).exists()
    (command,) = report.commands
    assert command[1] == "seal" and blobcheck.run(*command[1:]).returncode == 0
    assert blobcheck.report(directory).verdict == "clean"


def test_a_moved_file_that_was_sealed_under_its_new_path_is_not_copied_back(blobcheck, directory):
    (directory / "notes.txt").rename(directory / "old-notes.txt")
    blobcheck.run("seal", directory)
    assert repair(blobcheck, directory).finding("missing")["found_at"] == "old-notes.txt"
    assert not (directory / "notes.txt").exists()


def test_only_a_repair_by_hand_brings_back_a_deleted_file(blobcheck, directory):
    (directory / "notes.txt").unlink()
    blobcheck.run("prestart", directory, "--repair", "--offline")
    assert not (directory / "notes.txt").exists()
    assert repair(blobcheck, directory).verdict == "clean"
    assert (directory / "notes.txt").read_bytes() == FILES["notes.txt"]


@pytest.mark.parametrize("name", ["a/m.gguf", "notes.txt"])
def test_a_deleted_file_is_missing_though_a_store_lies_beside_its_directory(
    blobcheck, scratch, name
):
    Store(scratch / "disk/ollama").add_model()
    directory = make_directory(scratch / "disk/weights", {name: FILES[name]})
    blobcheck.run("seal", directory)
    (directory / name).unlink()
    assert kinds_by_path(blobcheck.report(scratch / "disk")) == {f"weights/{name}": "missing"}


def move_it(directory):
    (directory / "a").rename(directory / "b")


def move_it_by_copying(directory):
    shutil.copytree(directory / "a", directory / "b")
    shutil.rmtree(directory / "a")


def lose_the_list(directory):
    (directory / "SHA256SUMS").unlink()


@pytest.mark.parametrize("then", [lambda _: None, move_it, move_it_by_copying, lose_the_list])
def test_seal_never_records_decay(blobcheck, directory, then):
    decay(directory / "a/m.gguf", 9 * KIB)
    then(directory)
    done = blobcheck.run("seal", directory, "--update")
    assert done.returncode == 1 and "corrupt" in done.stderr
    assert repair(blobcheck, directory).verdict == "clean"
    assert [path.read_bytes() for path in directory.glob("*/m.gguf")] == [FILES["a/m.gguf"]]


@pytest.mark.parametrize("was_sealed", [False, True])
def test_seal_fails_while_a_shard_is_absent(blobcheck, scratch, was_sealed):
    directory = make_directory(scratch / "sharded", sharded())
    if was_sealed:
        assert blobcheck.run("seal", directory).returncode == 0
    (directory / SHARDS[1]).unlink()
    done = blobcheck.run("seal", directory, "--update")
    assert done.returncode == 1 and SHARDS[1] in done.stderr


def test_a_report_counts_the_digests_that_seal_took_apart_from_a_publishers(blobcheck, scratch):
    published = {"config.json": FILES["config.json"]}
    directory = make_directory(scratch / "mixed", FILES | {"SHA256SUMS": list_of(published)})
    blobcheck.run("seal", directory)
    blobcheck.run("protect", directory)
    report = blobcheck.report(directory)
    assert (report.blobs["verified"], report.store["sealed"]) == (3, 2)
    assert "2 only as unchanged since sealing" in blobcheck.run(directory).stdout


def test_merge_keeps_both_fields(blobcheck, scratch, directory):
    write(directory / "notes.txt", b"second draft")
    shards = [
        write(
            scratch / f"{i}.json",
            blobcheck.run(directory, "--shard", f"{i}/2", "--format", "json").stdout,
        )
        for i in (0, 1)
    ]
    merged = blobcheck.report("merge", *shards)
    assert (modified(merged), merged.store["sealed"]) == (["notes.txt"], 2)


class Life:
    """A sealed directory, and what its user believes that it holds."""

    def __init__(self, blobcheck, directory, seed):
        self.blobcheck, self.directory, self.dice = blobcheck, directory, random.Random(seed)
        self.files = {f"f{i}.dat": self.content() for i in range(4)}
        self.protected = {}  # The content that each file had at the last `protect`.
        self.decayed, self.story = set(), []
        make_directory(directory, self.files)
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
        write(self.directory / name, self.save(name))

    def replace(self):
        name = self.some_file()
        new = write(self.directory / ".new", self.save(name))
        os.utime(new, (0, self.dice.uniform(1e9, 1.5e9)))
        new.rename(self.directory / name)

    def move(self):
        old, new = self.some_file(), f"d{len(self.story)}/moved.dat"
        (self.directory / new).parent.mkdir()
        (self.directory / old).rename(self.directory / new)
        self.files[new] = self.files.pop(old)
        self.decayed = {new if name == old else name for name in self.decayed}

    def decay(self):
        name = self.some_file()
        if self.protected.get(name) == self.files[name] and name not in self.decayed:
            decay(self.directory / name, self.dice.randrange(len(self.files[name])))
            self.decayed.add(name)

    def seal(self):
        self.blobcheck.run("seal", self.directory, *self.dice.choice([[], ["--update"]]))

    def protect(self):
        if self.blobcheck.report("protect", self.directory).verdict == "clean":
            self.protected = dict(self.files)

    def repair(self):
        repair(self.blobcheck, self.directory, *self.dice.choice([[], ["--in-place"]]))

    def watch(self):
        """It runs until it has repaired a canary, so it has had its chance with the others."""
        canary = self.directory / "canary"
        write(canary, b"canary")
        self.blobcheck.run("seal", self.directory)
        self.blobcheck.run("protect", self.directory)
        with unnoticed(canary):
            write(canary, b"canarx")
        with Watch(self.blobcheck, self.directory, "--repair", "--offline", "--protect") as watch:
            watch.wait_for("repaired", canary)
        canary.unlink()
        listed = (self.directory / "SHA256SUMS").read_text().splitlines(keepends=True)
        write(self.directory / "SHA256SUMS", "".join(x for x in listed if "canary" not in x))

    def assert_no_edit_is_undone(self):
        for name in self.files.keys() - self.decayed:
            assert (self.directory / name).read_bytes() == self.files[name], (name, self.story)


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

    blobcheck.run("seal", life.directory, "--update")
    assert repair(blobcheck, life.directory).verdict == "clean", life.story
    life.decayed.clear()
    life.assert_no_edit_is_undone()
