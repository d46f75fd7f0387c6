"""Bad input gets a finding that names the file and the cause; the rest is checked, and kept."""

import os
import re
import resource
import shlex
import subprocess

import pytest

from support.faults import READS, failing
from support.files import MIB, contents_of, give_to, zero
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY

HOSTILE_NAMES = {
    "shell": "a b'\"$(touch pwned);`touch pwned`*\\",
    "escape": "x\x1b[2J\x1b]0;title\x07\u202e",
    "newline": "x\nCLEAN all is well\r",
    "not UTF-8": os.fsdecode(b"caf\xe9'\\\xff"),
}
hostile_names = pytest.mark.parametrize("name", HOSTILE_NAMES.values(), ids=HOSTILE_NAMES)


def rewritten(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def replaced(make):
    return lambda path: (path.unlink(), make(path))


BAD_MANIFESTS = {
    "zeroed": (zero, "zero"),
    "empty": (rewritten(lambda _: b""), "empty"),
    "cut short": (rewritten(lambda text: text[:90]), "ends|cut|end of"),
    "UTF-16": (rewritten(lambda text: text.decode().encode("utf-16")), "UTF-16"),
    "huge": (lambda path: os.truncate(path, 64 * MIB + 1), "64"),
    "deep": (rewritten(lambda text: b'{"x":' + b"[" * 500_000 + text), "100"),
    "path for a digest": (rewritten(lambda text: text.replace(b"sha256:", b"../../")), "digest"),
    "pipe": (replaced(os.mkfifo), "pipe"),
    "dangling link": (replaced(lambda path: path.symlink_to("gone")), "link"),
}


@pytest.mark.parametrize(("spoil", "cause"), BAD_MANIFESTS.values(), ids=BAD_MANIFESTS)
def test_a_bad_manifest_is_named_with_its_cause_and_kept_and_every_blob_is_still_checked(
    blobcheck, store, spoil, cause
):
    bad, good = store.add_model("bad"), store.add_model("good")
    spoil(bad.manifest)
    before = contents_of(store.path)
    report = blobcheck.report(store, "--quarantine")
    (finding,) = report.findings
    assert (finding["kind"], store.path / finding["path"]) == ("manifest-invalid", bad.manifest)
    assert re.search(cause, finding["message"])
    assert report.models == {bad.name: "damaged", good.name: "ok"}
    assert report.blobs["verified"] == 6
    assert contents_of(store.path) == before


@pytest.mark.parametrize(("depth", "faults"), [(100, []), (101, ["manifest-invalid"])])
def test_a_manifest_may_be_nested_100_levels_deep_and_no_more(blobcheck, store, depth, faults):
    nest = b'{"x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b","
    rewritten(lambda text: nest + text[1:])(store.add_model().manifest)
    assert blobcheck.report(store).faults == faults


NOT_BLOBS = {
    "pipe": (os.mkfifo, "not-a-file", "pipe"),
    "directory": (os.mkdir, "not-a-file", "directory"),
    "endless device": (lambda path: path.symlink_to("/dev/zero"), "not-a-file", "device"),
    "dangling link": (lambda path: path.symlink_to("/unplugged/model"), "missing", "/unplugged"),
}


@pytest.mark.parametrize(("make", "kind", "cause"), NOT_BLOBS.values(), ids=NOT_BLOBS)
def test_what_stands_in_a_blobs_place_is_reported_and_the_other_blobs_are_checked(
    blobcheck, store, make, kind, cause
):
    weights = store.add_model().weights
    replaced(make)(weights.path)
    report = blobcheck.report(store)
    assert report.finding(kind)["path"] == weights.name
    assert cause in report.finding(kind)["message"]
    assert report.blobs == {"verified": 2, "unchanged": 0, "damaged": 1, "unverified": 0}


def test_a_symlink_to_itself_is_no_pass_and_a_symlink_to_intact_bytes_is(blobcheck, store, scratch):
    path = store.add_model().weights.path
    outside = path.rename(scratch / "model.gguf")
    path.symlink_to(outside)
    report = blobcheck.report(store)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 3)
    replaced(lambda link: link.symlink_to(link.name))(path)
    report = blobcheck.report(store)
    assert (report.verdict, store.path / report.finding("missing")["path"]) == ("damaged", path)


@pytest.mark.parametrize("part", ["blob", "manifest"])
def test_an_io_error_is_neither_a_pass_nor_damage_and_moves_nothing(blobcheck, store, part):
    victim, intact = store.add_model("victim"), store.add_model("intact")
    path = victim.weights.path if part == "blob" else victim.manifest
    before = contents_of(store.path)
    report = blobcheck.report(store, "--quarantine", wrapper=failing(READS, "error=EIO", path=path))
    (finding,) = report.findings
    assert (finding["kind"], finding["errno"]) == ("unreadable", "EIO")
    assert store.path / finding["path"] == path
    assert report.models == {victim.name: "unverified", intact.name: "ok"}
    assert contents_of(store.path) == before


@needs_root
@pytest.mark.parametrize("closed", [".", "blobs", "manifests"])
def test_permission_denied_is_no_pass_and_says_as_whom_to_run(blobcheck, store, closed):
    store.add_model()
    give_to("daemon", store.path)
    (store.path / closed).chmod(0o700)
    report = blobcheck.report(store, "--no-state", unprivileged=True)
    assert report.verdict == "incomplete"
    assert report.finding("unreadable")["errno"] == "EACCES"
    assert report.commands[0][:4] == ["sudo", "-u", "daemon", "blobcheck"]


@needs_root
def test_the_owner_of_an_unreadable_store_checks_it_without_advice(blobcheck, store):
    store.add_model()
    give_to(NOBODY, store.path)
    store.path.chmod(0o700)
    report = blobcheck.report(store, "--no-state", unprivileged=True)
    assert (report.verdict, report.commands) == ("clean", [])


def test_more_blobs_than_file_descriptors_all_verify(blobcheck, store):
    for i in range(200):
        store.add_model(f"m{i}", size=100)
    report = blobcheck.report(
        store, "--jobs=2", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    )
    assert (report.verdict, report.blobs["verified"]) == ("clean", 600)


@hostile_names
def test_a_hostile_file_name_is_a_notice_and_stays_on_one_plain_line(blobcheck, store, name):
    store.add_model()
    (store.path / "blobs" / name).touch()
    report = blobcheck.report(store)
    assert (report.verdict, [f["kind"] for f in report.findings]) == ("clean", ["stray"])
    lines = blobcheck.run(store, encoding=None).stdout.decode().split("\n")
    assert all(line.isprintable() for line in lines)
    assert sum(line.startswith("CLEAN") for line in lines) == 1


@hostile_names
def test_a_pasted_command_reaches_a_store_of_any_name_and_runs_nothing_else(
    blobcheck, scratch, name
):
    store = Store(scratch / name)
    zero(store.add_model().weights.path)
    lines = blobcheck.run(store, encoding=None).stdout.decode().split("\n")
    assert all(line.isprintable() for line in lines)
    pasted = next(line for line in lines if line.lstrip().startswith("blobcheck "))
    script = f"blobcheck() {{ printf '%s\\0' \"$@\"; }}\n{pasted}"
    shell = subprocess.run(["bash", "-c", script], cwd=scratch, capture_output=True, check=True)
    assert os.fsencode(store.path) in shell.stdout.split(b"\0"), shlex.quote(pasted)
    assert not (scratch / "pwned").exists()
