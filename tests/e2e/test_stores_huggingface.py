"""What is particular to Hugging Face caches and --local-dir directories."""

import shutil

import pytest

from support import hub
from support.files import KIB, MIB, contents_of, unpack_store, write_at, zero
from support.made_store import hex_of, write

COMMIT = "32d332da761f44df7959e5887b6b94cb4667d781"
REPO = "models--acme--tiny"
SNAPSHOT = f"{REPO}/snapshots/{COMMIT}"
TREE = f"{REPO}/trees/{COMMIT}.json"


@pytest.fixture
def cache(scratch):
    return unpack_store("hf-hub", scratch)


def test_a_finding_names_the_file_and_every_revision_that_has_it(blobcheck, cache):
    zero(cache / SNAPSHOT / "sub/extra.bin")
    text = blobcheck.run(cache).stdout
    assert "sub/extra.bin at 32d332d" in text
    assert "sub/extra.bin at ae23b94" in text


def test_a_model_is_named_as_the_hub_names_it(blobcheck, cache):
    zero(cache / SNAPSHOT / "config.json")
    assert blobcheck.report(cache, "--model", "acme/tiny").models == {"acme/tiny": "damaged"}
    for name in ("acme/rows", "dataset/acme/rows"):
        assert blobcheck.report(cache, "--model", name).models == {"acme/rows": "ok"}
    assert blobcheck.run(cache, "--model", "acme/other").returncode == 2


@pytest.mark.parametrize(("size", "kind"), [(12999, "truncated"), (13001, "oversized")])
def test_only_the_tree_shows_that_a_size_is_wrong(blobcheck, cache, size, kind):
    (cache / SNAPSHOT / "model.safetensors").write_bytes(b"x" * size)
    assert blobcheck.report(cache).finding(kind)["declared_size"] == 13000
    (cache / TREE).unlink()
    assert blobcheck.report(cache).faults == ["digest-mismatch"]


def test_a_wrong_size_for_an_intact_blob_is_blamed_on_the_tree(blobcheck, cache):
    write(cache / TREE, (cache / TREE).read_text().replace("13000", "13001"))
    assert blobcheck.report(cache).finding("manifest-size")["path"] == TREE


def test_a_blob_named_by_an_etag_is_verified_only_if_a_tree_has_its_digest(blobcheck, cache):
    link = cache / SNAPSHOT / "config.json"
    link.resolve().rename(cache / REPO / "blobs/5f3a-1c")
    link.unlink()
    link.symlink_to("../../blobs/5f3a-1c")
    assert blobcheck.report(cache).blobs["verified"] == 12
    (cache / TREE).unlink()
    report = blobcheck.report(cache)
    assert (report.faults, report.blobs["verified"]) == (["no-digest"], 11)
    assert report.models["acme/tiny"] == "unverified"


def test_without_symlinks_or_a_tree_no_file_counts_as_verified(blobcheck, scratch):
    root = unpack_store("hf-hub-no-links", scratch)
    (root / TREE).unlink()
    report = blobcheck.report(root)
    assert (report.faults, report.blobs["verified"]) == (["no-digest"] * 7, 0)


def test_a_shared_payload_that_no_repo_links_to_has_no_digest(blobcheck, scratch):
    root = unpack_store("hf-hub-shared", scratch)
    shutil.rmtree(root / REPO)
    assert blobcheck.report(root).finding("no-digest")["path"].startswith("blobs/c2/")


@pytest.mark.parametrize("text", ["", "\0" * 40, "[]", '{"format_version": 1, "files": 3}'])
@pytest.mark.parametrize("name", [TREE, f"{REPO}/refs/main"])
def test_bad_metadata_is_reported_and_the_blobs_are_still_verified(blobcheck, cache, name, text):
    write(cache / name, text)
    report = blobcheck.report(cache, "--quarantine")
    assert report.finding("manifest-invalid")["path"] == name
    assert report.blobs["verified"] == 12
    assert (cache / name).read_text() == text


def test_a_cycle_of_snapshot_symlinks_gets_a_finding_at_each_symlink(blobcheck, cache):
    (cache / SNAPSHOT / "a").symlink_to("b")
    (cache / SNAPSHOT / "b").symlink_to("a")
    report = blobcheck.report(cache)
    assert report.verdict != "clean"
    assert {finding["path"] for finding in report.findings} == {f"{SNAPSHOT}/a", f"{SNAPSHOT}/b"}


def test_a_snapshot_symlink_that_leads_out_is_reported_and_its_target_stays(
    blobcheck, scratch, cache
):
    outside = write(scratch / "outside/file", "something else")
    (cache / SNAPSHOT / "config.json").unlink()
    (cache / SNAPSHOT / "config.json").symlink_to(outside)
    report = blobcheck.report(cache, "--quarantine")
    assert report.verdict == "damaged"
    assert str(outside) in report.finding("stray")["message"]
    assert list(outside.parent.iterdir()) == [outside]
    assert outside.read_text() == "something else"


def test_two_damaged_files_of_one_digest_are_both_moved_and_both_restored(blobcheck, scratch):
    root = unpack_store("hf-hub-no-links", scratch)
    for name in ("README.md", "copy of readme.md"):
        write(root / SNAPSHOT / name, name)
    before = contents_of(root)
    blobcheck.run(root, "--quarantine")
    assert blobcheck.report(root).faults == ["missing", "missing"]
    assert blobcheck.run("quarantine", "restore", root).returncode == 0
    assert contents_of(root).items() >= before.items()


def test_a_bad_record_in_a_local_dir_leaves_its_file_unverified(blobcheck, scratch):
    root = unpack_store("hf-local-dir", scratch)
    zero(root / ".cache/huggingface/download/config.json.metadata")
    report = blobcheck.report(root)
    assert (report.faults, report.blobs["verified"]) == (["manifest-invalid", "no-digest"], 6)


def test_a_directory_that_is_both_a_cache_and_a_local_dir_is_checked_as_both(
    blobcheck, scratch, cache
):
    shutil.copytree(unpack_store("hf-local-dir", scratch), cache, dirs_exist_ok=True)
    report = blobcheck.report(cache)
    assert (report.findings, report.blobs["verified"]) == ([], 12 + 7)


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("HF_HUB_CACHE", ""),
        ("HF_HOME", "hub"),
        ("XDG_CACHE_HOME", "huggingface/hub"),
        ("HOME", ".cache/huggingface/hub"),
    ],
)
def test_with_no_path_the_kind_finds_the_cache(blobcheck, scratch, cache, variable, place):
    env = {variable: str(scratch / "chosen")}
    assert blobcheck.report("--kind", "huggingface", env=env).faults == ["no-store"]
    root = shutil.copytree(cache, scratch / "chosen" / place, symlinks=True)
    report = blobcheck.report("--kind", "huggingface", env=env)
    assert (report.store["path"], report.blobs["verified"]) == (str(root), 12)


@pytest.fixture
def holed(scratch):
    """The blob of the loopback hub's weights, in a cache of its own, with 64 KiB of zeros."""
    data = hub.FILES[hub.WEIGHTS]
    blob = write(scratch / "cache" / REPO / "blobs" / hex_of(data), data)
    link = blob.parent.parent / "snapshots" / hub.COMMIT / hub.WEIGHTS
    link.parent.mkdir(parents=True)
    link.symlink_to(blob)
    write_at(blob, MIB, bytes(64 * KIB))
    return blob


@pytest.mark.parametrize("token_is_in", ["variable", "file", None])
def test_repair_fetches_only_the_hole_and_shows_the_token_to_the_hub_alone(
    blobcheck, holed, token_is_in
):
    if token_is_in == "file":
        write(blobcheck.home / ".cache/huggingface/token", "made-up\n")
    with hub.Hub() as storage, hub.Hub(storage) as front:
        env = {"HF_ENDPOINT": front.url + "/"}
        env["HF_TOKEN"] = "made-up" if token_is_in == "variable" else None
        report = blobcheck.report("repair", holed.parents[2], "--insecure", env=env)
    assert holed.read_bytes() == hub.FILES[hub.WEIGHTS]
    assert report.store["bytes_fetched"] < 128 * KIB
    shown = {seen.headers["Authorization"] for seen in front.requests}
    assert shown == {"Bearer made-up" if token_is_in else None}
    assert {seen.headers["Authorization"] for seen in storage.requests} == {None}
    assert "made-up" not in str(report.json) + report.stderr


def test_a_plain_http_endpoint_gets_no_request_without_insecure(blobcheck, holed):
    with hub.Hub() as server:
        report = blobcheck.report("repair", holed.parents[2], env={"HF_ENDPOINT": server.url})
    assert (report.verdict, server.requests) == ("damaged", [])
