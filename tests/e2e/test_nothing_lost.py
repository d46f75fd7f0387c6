"""Only our own files are deleted or replaced, and no link lends its owner the rights of root."""

import json
import os
from itertools import takewhile

import pytest

from support.files import KIB, MIB, contents_of, give_to, random_bytes, unpack_store, zero
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY, Report
from support.shim import Shim

SECRET = b"precious"


def put(path, data=SECRET, mode=0o600):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(mode)
    return path


def link(path, target, owner=NOBODY):
    path.unlink(missing_ok=True)
    path.symlink_to(target)
    os.lchown(path, owner, owner)
    return path


def own_directory(path):
    path.mkdir()
    give_to(NOBODY, path)
    return path


def roots_in(directory):
    return [path for path in directory.rglob("*") if path.lstat().st_uid == 0]


def test_a_check_leaves_the_users_files_in_the_state_directory_as_they_are(blobcheck, store):
    weights = store.add_model(size=9 * MIB).weights
    directory = blobcheck.state / "checkpoints"
    for name in ("epoch-40.pt", weights.path.name, f"sha256-{'0' * 64}"):
        os.utime(put(directory / name), (1e9, 1e9))
    before = contents_of(directory)
    report = blobcheck.report(store)
    assert (report.verdict, len(report.json["warnings"])) == ("clean", 1)
    assert contents_of(directory) == before


def test_only_files_with_a_copys_exact_name_are_leftovers(blobcheck, store):
    name = store.add_model().weights.path.name
    work = store.path / ".blobcheck/work"
    for theirs in ("notes", f"{name}.bak", f"{name}.tag/inner"):
        put(work / theirs)
    before = contents_of(work)
    for command in (["repair"], ["quarantine", "purge", "--yes"]):
        put(work / name)
        put(work / f"{name}.copying")
        assert blobcheck.run(*command, store).returncode == 0
        assert contents_of(work) == before


def test_a_directory_under_a_copys_name_stops_the_repair_and_stays(blobcheck, scratch, store):
    weights = store.add_model().weights
    source = put(scratch / "good", weights.data)
    zero(weights.path)
    theirs = put(store.path / ".blobcheck/work" / weights.path.name / "notes")
    report = blobcheck.report("repair", store, "--from", source, "--offline")
    assert "out of the way" in report.finding("zero-filled")["action"]
    assert theirs.read_bytes() == SECRET


def test_a_report_replaces_no_manifest(blobcheck, store):
    manifest = store.add_model(tag="v.json").manifest
    before = manifest.read_bytes()
    done = blobcheck.run(store, "--report", manifest)
    assert (done.returncode, manifest.read_bytes()) == (3, before)
    assert "not a blobcheck report" in done.stderr


def test_a_report_replaces_nothing_that_a_link_in_the_store_leads_to(blobcheck, scratch, store):
    weights = store.add_model().weights
    outside = weights.path.rename(scratch / "outside")
    weights.path.symlink_to(outside)
    (store.path / "config.json").symlink_to(weights.name)
    assert blobcheck.run(store, "--report", store.path / "config.json").returncode == 3
    assert outside.read_bytes() == weights.data


@pytest.mark.parametrize("suffix", ["txt", "json", "html", "prom"])
def test_a_report_in_a_store_replaces_an_empty_file_and_then_itself(blobcheck, store, suffix):
    weights = store.add_model().weights
    path = put(store.path / f"report.{suffix}", b"")
    for status in (0, 1, 1):
        before = path.stat()
        assert blobcheck.run(store, "--report", path).returncode == status
        assert not os.path.samestat(path.stat(), before)
        zero(weights.path)


@needs_root
@pytest.mark.parametrize(
    "way", ["file", "new file", "directory", "closed directory", "sticky directory"]
)
def test_root_writes_no_report_where_a_links_owner_could_not(blobcheck, scratch, store, way):
    place = put(scratch / "place/inner/r.json").parent
    path = own_directory(scratch / "theirs") / "r.json"
    if way == "directory":
        path = link(path, place) / "r.json"
    else:
        link(path, place / ("new.json" if way == "new file" else "r.json"))
    if way == "closed directory":
        give_to(NOBODY, place)
        place.parent.chmod(0o700)
    elif way == "sticky directory":
        place.chmod(0o1777)
    before = contents_of(place)
    done = blobcheck.run(store, "--report", path)
    assert (done.returncode, contents_of(place)) == (3, before)
    for part in ("theirs/r.json", "nobody", str(place.parent), "real path"):
        assert part in done.stderr


@needs_root
@pytest.mark.parametrize("owner", [0, NOBODY])
def test_a_link_to_its_owners_own_file_takes_report_after_report(blobcheck, scratch, store, owner):
    target = put(scratch / "place/r.json")
    give_to(owner, target.parent)
    path = link(scratch / "r.json", target, owner)
    for _ in range(2):
        assert blobcheck.run(store, "--report", path).returncode == 0
        assert json.loads(target.read_text())["verdict"] == "clean"


@needs_root
@pytest.mark.parametrize("below", ["", "new/state"])
def test_root_keeps_no_state_where_a_links_owner_could_not(blobcheck, scratch, store, below):
    store.add_model(size=9 * MIB)
    (scratch / "roots").mkdir()
    report = blobcheck.report(store, "--state-dir", link(scratch / "l", "roots") / below)
    assert report.verdict == "clean" and "real path" in report.stderr
    assert contents_of(scratch / "roots") == {}


@needs_root
def test_the_state_directories_that_root_makes_for_a_user_are_the_users(blobcheck, scratch, store):
    store.add_model(size=9 * MIB)
    home = own_directory(scratch / "disk")
    env = {"BLOBCHECK_STATE_DIR": None, "HOME": str(link(scratch / "l", home))}
    assert not blobcheck.report(store, env=env).stderr
    assert list(home.glob(".local/state/blobcheck/checkpoints/*")) and roots_in(home) == []


@needs_root
def test_a_directory_of_roots_in_the_state_directory_stays_roots(blobcheck, store):
    store.add_model(size=9 * MIB)
    (own_directory(blobcheck.state) / "stamps").mkdir()
    blobcheck.report(store)
    assert (blobcheck.state / "stamps").stat().st_uid == 0


@needs_root
@pytest.mark.parametrize("owner", [0, NOBODY])
def test_root_changes_linked_blobs_only_if_the_links_owner_could(blobcheck, scratch, store, owner):
    weights = store.add_model().weights
    zero(weights.path)
    give_to(NOBODY, store.path)
    give_to(owner, (store.path / "blobs").rename(scratch / "disk"))
    link(store.path / "blobs", scratch / "disk")
    blobcheck.run(store, "--quarantine")
    assert weights.path.exists() == (owner == 0)


@needs_root
def test_a_link_that_is_swapped_in_at_any_moment_leads_no_move_astray(blobcheck, scratch):
    shim = Shim(blobcheck)

    def lay(number):
        store = Store(scratch / f"models-{number}")
        weights = store.add_model().weights
        zero(weights.path)
        give_to(NOBODY, store.path)
        # The same file, so that only the directory can tell.
        (scratch / f"roots-{number}").mkdir()
        os.link(weights.path, scratch / f"roots-{number}" / weights.path.name)
        return store, scratch / f"roots-{number}"

    def swap():
        (store.path / "blobs").rename(store.path / "aside")
        link(store.path / "blobs", roots)

    options = ["--quarantine", "--no-state", "--jobs", "1"]
    shim.run([lay("first")[0], *options])
    for place in [place for call, place, _ in shim.calls if call == "open"]:
        store, roots = lay(place)
        before = contents_of(roots)
        shim.pause_at([store, *options], "open", place, swap)
        assert contents_of(roots) == before


@needs_root
@pytest.mark.parametrize("tie", [link, lambda path, target: os.link(target, path)])
@pytest.mark.parametrize("is_theirs", [False, True])
def test_root_patches_only_a_file_that_the_stores_owner_can_read(
    blobcheck, scratch, store, registry, tie, is_theirs
):
    weights = registry.publish(store.add_model(host=registry.host, size=MIB)).weights
    weights.path.unlink()
    give_to(NOBODY, store.path)
    target = put(scratch / "target", weights.data[: 900 * KIB])
    give_to(NOBODY if is_theirs else 0, target)
    tie(weights.path, target)
    report = blobcheck.report("repair", store, "--insecure")
    assert report.verdict == "clean"
    assert (report.store["bytes_fetched"] < MIB) == is_theirs


@needs_root
@pytest.mark.parametrize("tie", [link, lambda path, target: os.link(target, path)])
@pytest.mark.parametrize("owner", [0, NOBODY])
def test_root_copies_a_root_only_source_only_by_a_link_of_its_own(
    blobcheck, scratch, store, tie, owner
):
    weights = store.add_model().weights
    weights.path.unlink()
    give_to(NOBODY, store.path)
    backup = own_directory(scratch / "backup")
    tie(backup / "file", put(scratch / "target", weights.data))
    os.chown(backup, owner, owner)
    if tie is link:
        os.lchown(backup / "file", owner, owner)
    report = blobcheck.report("repair", store, "--from", backup, "--offline")
    assert weights.path.exists() == (owner == 0)
    assert ("backup/file" in str(report.store["notes"])) == (owner != 0)


@needs_root
def test_a_refused_name_of_a_source_does_not_hide_its_real_one(blobcheck, scratch, store):
    weights = store.add_model().weights
    link(scratch / "a", put(scratch / "b", weights.path.read_bytes()))
    zero(weights.path)
    sources = ["--from", scratch / "a", "--from", scratch / "b"]
    assert blobcheck.report("repair", store, *sources, "--offline").verdict == "clean"


@needs_root
def test_a_source_that_is_swapped_after_it_was_judged_is_not_copied(blobcheck, scratch, store):
    weights = store.add_model().weights
    theirs = put(own_directory(scratch / "backup") / "good", weights.data, 0o644)
    source = link(scratch / "backup/link", theirs)
    roots = put(scratch / "roots", random_bytes(len(weights.data)))
    args = ["repair", store, "--from", source, "--offline", "--no-state", "--format", "json"]
    shim = Shim(blobcheck)
    zero(weights.path)
    shim.run(args)
    before_install = takewhile(lambda call: call[0] != "rename", shim.calls)
    last = max(place for call, place, path in before_install if (call, path) == ("open", source))
    (store.path / ".blobcheck").rename(scratch / "earlier")
    zero(weights.path)
    report = Report(shim.pause_at(args, "open", last, lambda: link(source, roots)))
    assert "was replaced" in report.finding("zero-filled")["action"]
    assert not list(store.path.glob(".blobcheck/work/*"))


@needs_root
@pytest.mark.parametrize("mode", [0o600, 0o644])
@pytest.mark.parametrize("tie", [link, lambda path, target: os.link(target, path)])
def test_root_reads_a_linked_manifest_only_if_the_user_could(blobcheck, scratch, store, tie, mode):
    manifest = store.add_model().manifest
    target = manifest.rename(scratch / "target")
    target.chmod(mode)
    give_to(NOBODY, store.path)
    tie(manifest, target)
    assert blobcheck.report(store).faults == (["unreadable"] if mode == 0o600 else [])


@needs_root
def test_a_link_owners_group_counts(blobcheck, scratch, store):
    manifest = store.add_model().manifest
    target = manifest.rename(scratch / "target")
    target.chmod(0o640)
    link(manifest, target)
    assert blobcheck.report(store).faults == ["unreadable"]
    os.chown(target, 0, NOBODY)
    assert blobcheck.report(store).faults == []


@needs_root
def test_root_checks_a_users_real_store_as_before(blobcheck, scratch):
    root = unpack_store("ollama", scratch)
    give_to(NOBODY, root)
    assert blobcheck.report(link(scratch / "l", root)).verdict == "clean"


@needs_root
def test_merge_reads_its_standard_input_and_no_root_only_file_through_a_link(
    blobcheck, scratch, store
):
    blobcheck.run(store, "--report", scratch / "r.json")
    (scratch / "r.json").chmod(0o600)
    assert "real path" in blobcheck.run("merge", link(scratch / "l.json", "r.json")).stderr
    piped = ["sh", "-c", 'cat r.json | "$@"', "sh"]
    assert blobcheck.run("merge", "/dev/stdin", wrapper=piped).returncode == 0
