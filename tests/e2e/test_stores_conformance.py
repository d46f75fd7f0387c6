"""What holds for every kind of store."""

import re
import shutil
from pathlib import Path

import pytest

from support.every_store import GENERATORS, generate
from support.files import contents_of, decay, unpack_store, zero
from support.made_store import write

FROZEN = ["restic", "containerd", "ramalama", "guessed"]
MOVABLE = [layout for layout in GENERATORS if layout not in FROZEN]


def only(layouts):
    return pytest.mark.parametrize("made", layouts, indirect=True)


@pytest.fixture(params=GENERATORS)
def made(request, scratch):
    return generate(request.param, scratch / "above" / "the store")


def faults_at(report):
    return [finding["path"] for finding in report.findings if finding["severity"] != "notice"]


def verdict_on_damage(made):
    """In RamaLama's store, a name that does not match proves nothing."""
    return "incomplete" if made.kind == "ramalama" else "damaged"


def test_every_kind_that_the_program_offers_has_a_generator(blobcheck, scratch):
    refusal = blobcheck.run("--kind", "unheard-of").stderr
    offered = re.search(r"bazel[-\w, ]+restic", refusal)[0].replace(" or ", ",").split(",")
    generated = [generate(layout, scratch / layout) for layout in GENERATORS]
    assert {store.kind for store in generated} == {kind.strip() for kind in offered}
    assert [store.path.name for store in generated if store.is_frozen] == FROZEN


@pytest.mark.parametrize("layout", GENERATORS)
def test_valid_stores_are_recognised_and_clean_with_every_blob_verified(blobcheck, scratch, layout):
    stores = [generate(layout, scratch / f"seed-{seed}", seed) for seed in range(25)]
    report = blobcheck.report(*(store.path for store in stores), *stores[0].options, "--no-state")
    assert (report.verdict, report.faults) == ("clean", [])
    assert {s["path"]: (s["kind"], s["blobs"]["verified"]) for s in report.json["stores"]} == {
        str(store.path): (store.kind, len(store.blobs)) for store in stores
    }


@pytest.mark.parametrize(
    ("name", "kind", "blobs"),
    [
        ("hf-hub", "huggingface", 12),
        ("hf-hub-shared", "huggingface", 12),
        ("hf-hub-no-links", "huggingface", 7),
        ("hf-local-dir", "huggingface", 7),
        ("oci-multiarch", "oci", 6),
        ("oci-index-only", "oci", 1),
        ("registry", "registry", 6),
        ("git-lfs", "git-lfs", 2),
        ("npm", "npm", 1),
    ],
)
def test_a_store_that_its_application_wrote_has_no_finding(blobcheck, scratch, name, kind, blobs):
    report = blobcheck.report(unpack_store(name, scratch))
    assert (report.store["kind"], report.blobs["verified"], report.findings) == (kind, blobs, [])


def test_damage_to_any_one_blob_is_found_there_and_nowhere_else(blobcheck, made):
    for path, data in made.blobs.items():
        path.write_bytes(data[:-1] + (b"?" if data.endswith(b"!") else b"!"))
        report = blobcheck.report(*made.args, "--no-state")
        assert faults_at(report) == [made.name_of(path)]
        assert report.verdict == verdict_on_damage(made)
        path.write_bytes(data)


def test_litter_in_every_directory_raises_no_alarm(blobcheck, made):
    for directory in [made.path, *(path for path in made.path.rglob("*") if path.is_dir())]:
        for name in (".DS_Store", "._latest", "._x.metadata"):
            write(directory / name, b"\0\5\26\7")
    (made.path / "lost+found").mkdir()
    report = blobcheck.report(*made.args)
    assert (report.faults, report.blobs["verified"]) == ([], len(made.blobs))


def test_a_check_a_prestart_and_a_dry_run_change_nothing(blobcheck, made):
    zero(made.victim)
    before = contents_of(made.path)
    for command in (["check"], ["prestart", "--strict"], ["repair", "--dry-run", "--offline"]):
        assert blobcheck.report(*command, *made.args).verdict == verdict_on_damage(made)
        assert contents_of(made.path) == before


def test_shards_merge_to_the_report_of_the_whole(blobcheck, scratch, made):
    zero(made.victim)
    parts = [scratch / f"{i}.json" for i in range(3)]
    for i, part in enumerate(parts):
        blobcheck.run(*made.args, "--shard", f"{i}/3", "--report", part)
    whole, merged = blobcheck.report(*made.args), blobcheck.report("merge", *parts)
    assert faults_at(merged) == [made.name_of(made.victim)]
    for part in ("verdict", "blobs", "findings", "models"):
        assert getattr(merged, part) == getattr(whole, part)


@only(MOVABLE)
def test_repair_from_a_copy_repairs_a_store_whose_every_blob_is_damaged(blobcheck, scratch, made):
    copy = shutil.copytree(made.path, scratch / "copy", symlinks=True)
    for path, data in made.blobs.items():
        if data:
            decay(path)
    report = blobcheck.report("repair", *made.args, "--from", copy, "--offline")
    assert report.verdict == "clean"
    assert contents_of(made.path).items() >= contents_of(copy).items()
    assert blobcheck.report(*made.args).faults == []


@only([layout for layout in MOVABLE if layout != "files"])
def test_a_quarantined_blob_is_listed_and_can_be_restored(blobcheck, made):
    decay(made.victim)
    before = contents_of(made.path)
    (finding,) = (
        f for f in blobcheck.report(*made.args, "--quarantine").findings if "quarantined_to" in f
    )
    assert not made.victim.exists()
    assert (made.path / finding["quarantined_to"]).is_file()
    digits = finding["digest"].partition(":")[2]
    assert digits[:12] in blobcheck.run("quarantine", "list", made.path).stdout
    restored = blobcheck.run("quarantine", "restore", made.path, finding["digest"])
    assert restored.returncode == 0, restored.stderr
    assert contents_of(made.path).items() >= before.items()


@only([layout for layout in MOVABLE if layout not in ("ollama", "files")])
def test_a_store_is_damaged_while_a_blob_is_in_quarantine_and_not_replaced(blobcheck, made):
    zero(made.victim)
    blobcheck.run(*made.args, "--quarantine")
    assert blobcheck.report(*made.args).finding("missing")["path"] == made.name_of(made.victim)
    made.victim.write_bytes(made.blobs[made.victim])
    assert blobcheck.report(*made.args).verdict == "clean"


@only(["git-lfs"])
def test_a_purge_ends_what_a_store_without_manifests_misses(blobcheck, made):
    zero(made.victim)
    blobcheck.run(made.path, "--quarantine")
    blobcheck.run("quarantine", "purge", "--yes", made.path)
    assert blobcheck.report(made.path).verdict == "clean"


def test_an_unreferenced_blob_in_quarantine_is_not_missing_from_ollama(blobcheck, store):
    store.add_model()
    zero(store.add_blob(b"unreferenced").path)
    assert "quarantined_to" in blobcheck.report(store, "--quarantine").finding("zero-filled")
    assert blobcheck.report(store).verdict == "clean"


@only(FROZEN)
def test_no_command_changes_a_frozen_store_and_each_says_why(blobcheck, scratch, made):
    copy = shutil.copytree(made.path, scratch / "copy")
    zero(made.victim)
    before = contents_of(made.path)
    for command in (["check"], ["prestart"], ["repair", "--offline", "--from", copy]):
        done = blobcheck.run(*command, made.path, "--quarantine")
        assert contents_of(made.path) == before
        assert re.search(r"restic|database|only guessed|store allows", done.stdout + done.stderr)


@only(FROZEN[:3])
@pytest.mark.parametrize("name", ["backup", "db"])
def test_no_kind_thaws_a_frozen_store_from_any_directory_above_or_in_it(blobcheck, made, name):
    zero(made.victim)
    root = made.path.rename(made.path.with_name(name))
    before = contents_of(root)
    victim = root / made.name_of(made.victim)
    for directory in (root.parent, *(f for f in victim.parents if f.is_relative_to(root))):
        report = blobcheck.report(directory, "--kind", "generic", "--quarantine")
        assert report.verdict == verdict_on_damage(made)
        blobcheck.run(directory, "--kind", "docker-model-runner", "--quarantine")
        assert contents_of(root) == before


@only(["ollama", "oci", "registry", "docker-model-runner"])
def test_a_damaged_manifest_is_not_moved_even_as_a_generic_blob(blobcheck, scratch, made):
    if not made.manifests:
        made = generate(made.kind, scratch / "with-manifest-blobs", seed=1)
    manifest = min(made.manifests, key=lambda path: len(path.name))
    zero(manifest)
    assert blobcheck.report(made.path, "--quarantine").verdict == "damaged"
    blobcheck.run(made.path, "--quarantine", "--kind", "generic")
    assert manifest.exists()


@only([layout for layout in GENERATORS if layout not in ("guessed", "generic", "files")])
def test_a_directory_above_or_inside_a_store_means_that_store(blobcheck, made):
    zero(made.victim)
    # A directory in a snapshot means one revision.
    inside = next(p for p in made.victim.parents if "snapshots" not in p.parent.parts)
    for args in (
        [made.path.parent],
        [inside],
        [inside, "--kind", made.kind],
    ):
        report = blobcheck.report(*args)
        assert (report.store["kind"], report.blobs["verified"]) == (made.kind, len(made.blobs) - 1)
        assert [Path(report.store["path"], path) for path in faults_at(report)] == [made.victim]


def test_an_unreadable_directory_on_the_way_to_a_blob_makes_the_check_incomplete(blobcheck, made):
    for directory in (f for f in made.victim.parents if f.is_relative_to(made.path)):
        directory.chmod(0)
        report = blobcheck.report(*made.args, "--no-state", unprivileged=True)
        directory.chmod(0o755)
        assert (report.verdict, set(report.faults)) == ("incomplete", {"unreadable"}), directory


@only(MOVABLE)
def test_a_file_outside_that_a_blob_links_to_is_checked_and_never_touched(blobcheck, scratch, made):
    copy = shutil.copytree(made.path, scratch / "copy", symlinks=True)
    (scratch / "outside").mkdir()
    target = made.victim.rename(scratch / "outside" / "file")
    made.victim.symlink_to(target)
    assert blobcheck.report(*made.args).verdict == "clean"
    zero(target)
    before = contents_of(target.parent)
    assert blobcheck.report(*made.args, "--quarantine").faults == ["zero-filled"]
    blobcheck.run("repair", *made.args, "--offline", "--from", copy)
    assert contents_of(target.parent) == before


@only(["hf-cache", "oci", "registry", "git-lfs", "npm", "bazel", "docker-model-runner"])
def test_nothing_is_moved_from_a_directory_outside_that_the_store_links_to(
    blobcheck, scratch, made
):
    zero(made.victim)
    outside = made.victim.parent.rename(scratch / "outside")
    made.victim.parent.symlink_to(outside)
    before = contents_of(outside)
    report = blobcheck.report(*made.args, "--quarantine")
    assert "out of the store" in report.finding("zero-filled")["action"]
    assert contents_of(outside) == before


def test_a_blob_that_is_a_symlink_to_itself_gets_a_finding(blobcheck, made):
    made.victim.unlink()
    made.victim.symlink_to(made.victim.name)
    report = blobcheck.report(*made.args)
    (finding,) = (f for f in report.findings if f["path"] == made.name_of(made.victim))
    assert "leads to no file" in finding["message"]
    assert report.blobs["verified"] == len(made.blobs) - 1


def test_links_back_to_the_top_in_every_directory_cause_no_hang_and_hide_no_blob(blobcheck, made):
    for directory in [made.path, *(path for path in made.path.rglob("*") if path.is_dir())]:
        (directory / "up").symlink_to(made.path)
    zero(made.victim)
    assert made.name_of(made.victim) in faults_at(blobcheck.report(*made.args))
