"""Whole models in a Hugging Face cache: their sets of files, their links and their revisions."""

import os

import pytest

from support.files import KIB, contents_of, give_to, zero
from support.hub import COMMIT, REPO, Hub
from support.made_store import write
from support.model_files import (
    INDEX,
    SHARDS,
    Cache,
    etag_of,
    gguf,
    index_of,
    kinds_by_path,
    make_directory,
    make_old,
    safetensors,
    sharded,
)
from support.needs import needs_root
from support.program import NOBODY

OLD = "01" * 20
with_and_without_tree = pytest.mark.parametrize("has_tree", [True, False])


@pytest.fixture
def hub(blobcheck):
    """It redirects downloads, as the public one does."""
    files = sharded() | {f"q4/m-0000{n}-of-00002.gguf": gguf(n) for n in (1, 2)}
    with Hub(files=files) as storage, Hub(storage, files) as server:
        blobcheck.env["HF_ENDPOINT"] = server.url
        yield server


def owners_files(cache):
    return {k: v for k, v in contents_of(cache.path).items() if ".blobcheck" not in k}


@with_and_without_tree
@pytest.mark.parametrize("part", [SHARDS[0], "q4/m-00002-of-00002.gguf"])
def test_the_advised_repair_fetches_an_absent_part_as_hf_would(
    blobcheck, scratch, hub, has_tree, part
):
    cache = Cache(scratch / "hub", hub.files, has_tree=has_tree)
    whole = contents_of(cache.path)
    cache.forget(part)
    report = blobcheck.report(cache, "--model", REPO)
    assert report.finding("missing")["files"] == [f"{part} at {COMMIT}"]
    assert blobcheck.report(cache, "--ignore-missing").verdict == "clean"
    assert "would" in blobcheck.report("repair", cache, "--dry-run").finding("missing")["action"]
    assert hub.requests == []
    (command,) = report.commands
    assert blobcheck.report(*command[1:]).finding("missing")["repaired"]
    assert contents_of(cache.path) == whole


def test_a_part_whose_digest_nothing_gives_is_left_to_hf(blobcheck, scratch, hub):
    cache = Cache(scratch / "hub", hub.files, has_tree=False)
    cache.forget(SHARDS[1])
    before = contents_of(cache.path)
    hub.tells_digests = False
    for option, words in (
        ("--offline", "--offline"),
        ("--insecure", "does not give the file's digest"),
    ):
        report = blobcheck.report("repair", cache, option)
        assert words in report.finding("missing")["action"]
        assert [command[:4] for command in report.commands] == [["hf", "download", REPO, SHARDS[1]]]
        assert contents_of(cache.path) == before


def test_a_part_that_was_never_published_is_missing_and_gets_no_download(blobcheck, scratch):
    files = {INDEX: index_of(SHARDS[:2]), SHARDS[0]: safetensors()}
    report = blobcheck.report(Cache(scratch / "hub", files))
    assert "downloading it again will not help" in report.finding("missing")["message"]
    assert report.commands == []


def test_a_part_is_unstable_only_while_a_download_in_its_repo_is_fresh(blobcheck, scratch):
    cache = Cache(scratch / "hub", sharded())
    cache.forget(SHARDS[2])
    partial = write(cache.blob(SHARDS[2]).with_suffix(".incomplete"), b"")
    assert blobcheck.report("repair", cache, "--offline").faults == ["unstable"]
    make_old(partial)
    assert blobcheck.report(cache).faults == ["missing"]


def test_a_damaged_index_calls_for_nothing_until_it_is_repaired(blobcheck, scratch, hub):
    cache = Cache(scratch / "hub", hub.files)
    whole = contents_of(cache.path)
    cache.forget(SHARDS[0])
    cache.blob(INDEX).write_bytes(hub.files[INDEX].replace(b"00003-of", b"00004-of"))
    assert blobcheck.report(cache).faults == ["digest-mismatch"]
    assert blobcheck.report("repair", cache, "--insecure").verdict == "clean"
    assert owners_files(cache) == whole


def test_an_index_that_was_published_broken_is_no_damage(blobcheck, scratch):
    report = blobcheck.report(Cache(scratch / "hub", sharded() | {INDEX: b"{"}))
    assert (report.verdict, INDEX in report.finding("manifest-quirk")["path"]) == ("clean", True)


def relink(path, target):
    path.unlink()
    path.symlink_to(target)


@pytest.mark.parametrize(
    ("has_tree", "harm"),
    [
        (True, os.unlink),
        (True, lambda path: relink(path, "nowhere")),
        (True, lambda path: (path.unlink(), path.write_text("a link as text"))),
        (False, lambda path: relink(path, f"/moved/blobs/{path.readlink().name}")),
    ],
    ids=["deleted", "dangling", "a file", "absolute, with no tree"],
)
def test_a_broken_symlink_is_repaired_with_a_symlink_and_no_network(
    blobcheck, scratch, has_tree, harm
):
    cache = Cache(scratch / "hub", sharded(), has_tree=has_tree)
    whole = contents_of(cache.path)
    harm(cache.snapshot / SHARDS[1])
    assert blobcheck.report(cache).verdict == "damaged"
    assert blobcheck.report("repair", cache, "--offline").verdict == "clean"
    assert owners_files(cache) == whole


def test_a_symlink_is_never_made_to_a_damaged_blob(blobcheck, scratch, hub):
    cache = Cache(scratch / "hub", hub.files)
    whole = contents_of(cache.path)
    (cache.snapshot / SHARDS[1]).unlink()
    zero(cache.blob(SHARDS[1]))
    assert blobcheck.report("repair", cache, "--model", REPO, "--offline").verdict == "damaged"
    assert not (cache.snapshot / SHARDS[1]).is_symlink()
    assert blobcheck.report("repair", cache, "--insecure").verdict == "clean"
    assert owners_files(cache) == whole


@needs_root
def test_what_root_fetches_and_links_belongs_to_the_owner_of_the_cache(blobcheck, scratch, hub):
    cache = Cache(scratch / "hub", hub.files)
    cache.forget(SHARDS[1])
    give_to(NOBODY, cache.path)
    assert blobcheck.report("repair", cache, "--insecure").verdict == "clean"
    assert {path.lstat().st_uid for path in cache.path.rglob("*")} == {NOBODY}


def test_a_file_with_no_digest_in_a_cache_is_judged_by_its_structure(blobcheck, scratch):
    cache = Cache(scratch / "hub", {"config.json": b"{}"}, has_tree=False)
    write(cache.snapshot / "m.gguf", gguf())
    assert blobcheck.report(cache).faults == ["no-digest"]
    os.truncate(cache.snapshot / "m.gguf", KIB)
    assert blobcheck.report(cache).models == {REPO: "damaged"}


def test_a_local_dir_has_complete_sets_and_its_own_model_files_are_looked_at(blobcheck, scratch):
    directory = make_directory(scratch / "local", sharded())
    for name, data in sharded().items():
        record = f".cache/huggingface/download/{name}.metadata"
        write(directory / record, f"{COMMIT}\n{etag_of(data)}\n1.0\n")
    write(directory / "mine.gguf", gguf())
    assert [f["kind"] for f in blobcheck.report(directory).findings] == ["not-checked"]
    (directory / SHARDS[2]).unlink()
    (directory / record).unlink()
    zero(directory / "mine.gguf")
    report = blobcheck.report(directory)
    assert kinds_by_path(report) == {SHARDS[2]: "missing", "mine.gguf": "zero-filled"}
    assert SHARDS[2] in report.commands[-1]


@pytest.fixture
def two_revisions(scratch):
    """Only the older is damaged, in every way that is its own."""
    cache = Cache(scratch / "hub", sharded())
    files = sharded() | {"m.gguf": gguf()}
    cache.old = cache.add_revision("refs/pr/1", OLD, files)
    zero(cache.old / "m.gguf")
    (cache.old / SHARDS[0]).unlink()
    write(cache.repo / f"trees/{OLD}.json", b"{")
    write(cache.repo / "refs/dead", bytes(40))
    return cache


def ways_to_name(cache, ref, snapshot):
    for name in (f"{REPO}@{ref}", f"model/{REPO}@{snapshot.name}", f"{REPO}@{snapshot.name[:7]}"):
        yield [cache, "--model", name]
    yield from (
        [cache, "--model", snapshot],
        [snapshot],
        [snapshot / SHARDS[1]],
        [snapshot / INDEX],
    )


def test_an_intact_revision_passes_whatever_is_wrong_with_another(blobcheck, two_revisions):
    for args in ways_to_name(two_revisions, "main", two_revisions.snapshot):
        report = blobcheck.report(*args)
        assert (report.findings, report.blobs["verified"]) == ([], 4), args
        assert len(report.json["only_models"]) == 1


def test_a_damaged_revision_fails_however_it_is_reported(blobcheck, two_revisions):
    for args in ways_to_name(two_revisions, "refs/pr/1", two_revisions.old):
        assert blobcheck.report(*args).faults == ["manifest-invalid", "missing", "zero-filled"]
    both = blobcheck.report(two_revisions.snapshot, two_revisions.old)
    assert (both.verdict, len(both.store["only_models"])) == ("damaged", 2)
    assert blobcheck.report(two_revisions, "--model", f"{REPO}@dead").faults == ["manifest-invalid"]


@pytest.mark.parametrize("revision", ["v9", "", COMMIT[:6], "unfetched"])
def test_a_revision_that_the_cache_lacks_is_a_wrong_command_line(
    blobcheck, two_revisions, revision
):
    write(two_revisions.repo / "refs/unfetched", "ab" * 20)
    done = blobcheck.run(two_revisions, "--model", f"{REPO}@{revision}")
    assert (done.returncode, f"{REPO}@main" in done.stderr) == (2, True)


def test_a_revision_with_nothing_to_check_does_not_pass(blobcheck, two_revisions):
    empty = make_directory(two_revisions.repo / "snapshots" / ("ab" * 20), {})
    write(two_revisions.repo / "refs/new", empty.name)
    for args in ([empty], [two_revisions, "--model", f"{REPO}@new"]):
        assert blobcheck.report(*args).faults == ["missing"]
    assert blobcheck.run(two_revisions.snapshot, "--model", f"{REPO}@refs/pr/1").returncode == 2


def test_a_model_file_that_was_made_in_a_snapshot_is_looked_at(blobcheck, scratch):
    cache = Cache(scratch / "hub", sharded())
    mine = write(cache.snapshot / "q4.gguf", gguf())
    assert blobcheck.report(cache.snapshot).finding("not-checked")["path"].endswith("q4.gguf")
    assert blobcheck.report(mine).faults == ["no-digest"]
    os.truncate(mine, KIB)
    for path in (cache, cache.snapshot, mine):
        assert blobcheck.report(path).faults == ["truncated"]


def test_the_advice_for_a_snapshot_repairs_that_revision_alone(blobcheck, hub, two_revisions):
    zero(two_revisions.snapshot / SHARDS[2])
    (command,) = blobcheck.report(two_revisions.snapshot).commands
    assert blobcheck.report(*command[1:]).verdict == "clean"
    assert {SHARDS[2]} == {seen.path.rpartition("/")[2] for seen in hub.requests}
