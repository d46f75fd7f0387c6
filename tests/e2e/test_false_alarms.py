"""Intact stores whose names or modes mislead are not blamed, and damage in them is still found."""

import json
import shutil

import pytest

from support import hub
from support.files import KIB, MIB, decay, invert_byte, random_bytes, unpack_store, zero
from support.made_store import hex_of, write
from support.needs import needs_root

WEIGHTS = hub.FILES[hub.WEIGHTS]
XET = hex_of(b"stands for a Xet hash")
POINTER = hex_of(b"its pointer", "git")
REPO = "models--acme--tiny"
FORMS = ["linked", "unlinked", "local-dir"]


class Download:
    """The loopback hub's weights, stored under an ETag, and their tree."""

    def __init__(self, scratch, form, etag, data=WEIGHTS):
        self.root = scratch / "download"
        records = self.root / (".cache/huggingface" if form == "local-dir" else REPO)
        entry = {"size": len(data), "blob_id": POINTER, "lfs_sha256": hex_of(data), "xet_hash": XET}
        tree = json.dumps({"format_version": 1, "files": {hub.WEIGHTS: entry}})
        self.tree = write(records / f"trees/{hub.COMMIT}.json", tree)
        self.tree.chmod(0o600)
        if form == "local-dir":
            self.blob = write(self.root / hub.WEIGHTS, data)
            write(records / f"download/{hub.WEIGHTS}.metadata", f"{hub.COMMIT}\n{etag}\n1.5\n")
            return
        self.blob = write(records / "blobs" / etag, data)
        (records / "snapshots").mkdir()
        if form == "linked":
            link = records / "snapshots" / hub.COMMIT / hub.WEIGHTS
            link.parent.mkdir(parents=True)
            link.symlink_to(f"../../../blobs/{etag}")


def as_another_user(blobcheck, root):
    return blobcheck.report(root, "--no-state", unprivileged=True)


@pytest.mark.parametrize("form", FORMS)
def test_a_blob_named_by_its_xet_hash_is_verified_and_can_be_repaired(blobcheck, scratch, form):
    made = Download(scratch, form, XET)
    report = blobcheck.report(made.root)
    assert (report.faults, report.blobs["verified"]) == ([], 1)
    copy = shutil.copytree(made.root, scratch / "copy", symlinks=True)
    decay(made.blob)
    finding = blobcheck.report(made.root).finding("digest-mismatch")
    assert finding["digest"] == f"sha256:{hex_of(WEIGHTS)}"
    assert blobcheck.report("repair", made.root, "--offline", "--from", copy).verdict == "clean"
    assert made.blob.read_bytes() == WEIGHTS


def test_a_blob_named_by_its_xet_hash_is_fetched_again_from_quarantine(blobcheck, scratch):
    made = Download(scratch, "linked", XET)
    zero(made.blob)
    assert "quarantined_to" in blobcheck.report(made.root, "--quarantine").finding("zero-filled")
    with hub.Hub() as server:
        blobcheck.run("repair", made.root, "--insecure", env={"HF_ENDPOINT": server.url})
    assert made.blob.read_bytes() == WEIGHTS


def test_one_revisions_tree_explains_a_blob_that_another_shares(blobcheck, scratch):
    made = Download(scratch, "linked", XET)
    snapshots = made.root / REPO / "snapshots"
    shutil.copytree(snapshots / hub.COMMIT, snapshots / ("00" * 20), symlinks=True)
    assert blobcheck.report(made.root).findings == []


def test_a_shared_payload_with_no_symlink_is_judged_by_a_tree_that_lists_it(blobcheck, scratch):
    made = Download(scratch, "unlinked", XET)
    made.blob.unlink()
    write(made.root / "blobs/.huggingface-shared-blobs", "1\n")
    payload = write(made.root / "blobs" / XET[:2] / XET, WEIGHTS)
    assert blobcheck.report(made.root).faults == []
    invert_byte(payload)
    assert blobcheck.report(made.root).faults == ["digest-mismatch"]


@needs_root
@pytest.mark.parametrize("name", ["hf-hub", "hf-hub-shared", "hf-local-dir"])
def test_closed_trees_are_not_needed_where_names_are_digests(blobcheck, scratch, name):
    root = unpack_store(name, scratch)
    trees = list(root.rglob("trees/*.json"))
    for tree in trees:
        tree.chmod(0o600)
    report = as_another_user(blobcheck, root)
    assert trees and (report.findings, report.blobs) == ([], blobcheck.report(root).blobs)


@needs_root
def test_without_symlinks_an_unreadable_tree_is_reported(blobcheck, scratch):
    root = unpack_store("hf-hub-no-links", scratch)
    (tree,) = root.rglob("trees/*.json")
    tree.chmod(0o600)
    report = as_another_user(blobcheck, root)
    assert (report.verdict, root / report.finding("unreadable")["path"]) == ("incomplete", tree)


@needs_root
@pytest.mark.parametrize(
    ("form", "etag"),
    [
        *((form, etag) for form in FORMS for etag in (XET, POINTER)),
        ("linked", "5f3a-1c"),
        ("local-dir", "5f3a-1c"),
    ],
)
def test_a_name_that_only_an_unreadable_tree_explains_is_unverified(blobcheck, scratch, form, etag):
    made = Download(scratch, form, etag, WEIGHTS + bytes(10 * MIB))
    assert blobcheck.report(made.root).verdict == "clean"
    report = as_another_user(blobcheck, made.root)
    assert (report.verdict, report.blobs["unverified"]) == ("incomplete", 1)
    assert made.root / report.finding("unreadable")["path"] == made.tree
    assert report.commands[0][0] == "sudo"


@needs_root
@pytest.mark.parametrize("form", FORMS)
def test_plain_damage_is_found_beside_an_unreadable_tree(blobcheck, scratch, form):
    made = Download(scratch, form, XET)
    zero(made.blob)
    assert as_another_user(blobcheck, made.root).faults == ["zero-filled"]
    made.blob.write_bytes(b"")
    assert as_another_user(blobcheck, made.root).faults == ["truncated"]


@needs_root
def test_a_small_git_file_that_differs_is_damaged_beside_an_unreadable_tree(blobcheck, scratch):
    made = Download(scratch, "linked", hex_of(b"{}", "git"), b"{ }")
    assert as_another_user(blobcheck, made.root).faults == ["digest-mismatch"]


def test_an_absent_layer_is_missing_only_if_its_repository_links_it(blobcheck, scratch):
    root = unpack_store("registry", scratch)
    data = next(root.glob("docker/registry/v2/blobs/sha256/4e/*/data"))
    (link,) = root.glob(f"docker/**/_layers/sha256/{data.parent.name}")
    data.unlink()
    assert blobcheck.report(root).faults == ["missing"]
    other = root / "docker/registry/v2/repositories/other/_layers/sha256"
    other.mkdir(parents=True)
    link.rename(other / link.name)
    assert blobcheck.report(root).faults == []


@pytest.fixture
def downloads(scratch):
    """Files named by the hash of their address. One has zeros of its own, as a tar does."""
    for i in range(6):
        write(scratch / "downloads" / hex_of(b"address %d" % i), b"rows" + bytes(i * 2 * KIB))
    return scratch / "downloads"


def test_where_no_file_matches_its_name_only_zeroed_and_empty_ones_are_damaged(
    blobcheck, downloads
):
    assert blobcheck.report(downloads).faults == ["no-digest"] * 6
    assert blobcheck.report(downloads, "--kind", "generic").blobs["damaged"] == 6
    write(downloads / hex_of(b"zeroed"), bytes(9))
    write(downloads / hex_of(b"emptied"), b"")
    assert blobcheck.report(downloads).faults == ["no-digest"] * 6 + ["truncated", "zero-filled"]


@pytest.mark.parametrize("has_match", [False, True])
def test_shards_judge_a_guessed_store_as_a_whole_run_does(blobcheck, scratch, downloads, has_match):
    if has_match:
        write(downloads / hex_of(random_bytes(MIB)), random_bytes(MIB))
    whole = blobcheck.report(downloads)
    assert whole.blobs["damaged"] == 6 * has_match
    parts = [scratch / f"{i}.json" for i in range(5)]
    for i, part in enumerate(parts):
        blobcheck.run(downloads, "--shard", f"{i}/5", "--quick", "--report", part)
    merged = blobcheck.report("merge", *parts)
    assert (merged.findings, merged.blobs) == (whole.findings, whole.blobs)
