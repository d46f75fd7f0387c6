"""Checkpoints find and prove damage in one pass, travel with a store, and are never trusted."""

import hashlib
import itertools
import json
import shutil
import subprocess

import pytest

from support.files import MIB, digest_of, invert_byte, write_at
from support.needs import needs_root
from support.program import Report
from support.shim import Shim

SIZE = 40 * MIB
STRIDE = 4 * MIB


@pytest.fixture
def blob(store, registry):
    return registry.publish(store.add_model(host=registry.host, size=SIZE)).weights


@pytest.fixture(params=["parity", "backup", "registry"])
def source(request, blobcheck, store, blob):
    """The options of a repair that has this one source, for a blob that has verified."""
    assert blobcheck.run("protect" if request.param == "parity" else "check", store).returncode == 0
    if request.param == "backup":
        return ("--offline", "--from", shutil.copytree(store.path, blobcheck.scratch / "backup"))
    return ("--insecure",) if request.param == "registry" else ("--offline",)


def checkpoints_in(state, blob):
    return state / "checkpoints" / blob.path.name


def test_only_json_pays_for_the_digest_of_a_damaged_blob(blobcheck, store, blob):
    blobcheck.run(store)
    invert_byte(blob.path, STRIDE + 1)
    assert "Read 44.0 MiB" in blobcheck.run(store).stdout
    actual = digest_of(blob.path.read_bytes())
    assert blobcheck.report(store).finding("digest-mismatch")["actual_digest"] == actual
    blobcheck.run("prestart", store, "--report", "r.JSON")
    (told,) = json.loads((blobcheck.scratch / "r.JSON").read_text())["stores"][0]["findings"]
    assert told["actual_digest"] == actual


@pytest.mark.parametrize(("options", "passes"), [(["--from-disk"], 1), ([], 2)])
def test_a_repair_in_place_reads_the_blob_once_from_the_disk_and_at_most_once_from_the_cache(
    blobcheck, store, blob, source, options, passes
):
    invert_byte(blob.path, STRIDE + 1)
    report = blobcheck.report("repair", store, "--in-place", *source, *options)
    assert (report.verdict, blob.path.read_bytes() == blob.data) == ("clean", True)
    # A backup is verified whole, and parity reads one of this small blob's three stripes.
    more = SIZE if "--from" in source else SIZE // 3 if "--offline" in source else 0
    assert passes * SIZE <= report.store["bytes_read"] < passes * SIZE + more + 6 * STRIDE


def test_checkpoints_that_hide_half_of_the_damage_cost_only_time(blobcheck, store, blob, source):
    right = checkpoints_in(blobcheck.state, blob).read_bytes()
    invert_byte(blob.path, 100)
    half_damaged = store.add_blob(blob.path.read_bytes())
    blobcheck.run(store)
    fitting = checkpoints_in(blobcheck.state, half_damaged).read_bytes()
    half_damaged.path.unlink()
    # The first four fit the damaged file, so that its first segment seems intact.
    seam = len(right) - 64 - 5 * 32
    forged = fitting[:seam] + right[seam:-64]
    checkpoints_in(blobcheck.state, blob).write_bytes(
        forged + hashlib.sha256(forged).hexdigest().encode()
    )
    write_at(blob.path, 4 * STRIDE + 70_000, b"wrong")
    report = blobcheck.report("repair", store, "--in-place", *source)
    assert report.finding("digest-mismatch")["ranges"] == [{"offset": 4 * STRIDE, "length": STRIDE}]
    assert (report.verdict, blob.path.read_bytes() == blob.data) == ("clean", True)


def test_a_backup_that_changes_after_the_proof_is_not_called_a_repair(blobcheck, store, blob):
    blobcheck.run(store)
    backup = shutil.copytree(store.path, blobcheck.scratch / "backup")
    args = ["repair", store, "--in-place", "--offline", "--from", backup, "--format", "json"]
    shim = Shim(blobcheck)

    def start_afresh():
        shutil.rmtree(store.path / ".blobcheck", ignore_errors=True)
        shutil.rmtree(blobcheck.state / "stamps", ignore_errors=True)
        invert_byte(blob.path, 100)

    start_afresh()
    shim.run(args)
    # Between the proof and the move of the old bytes to quarantine, the blob is opened once more.
    earlier = itertools.takewhile(
        lambda c: (c[0], c[2].name) != ("mkdir", "quarantine"), shim.calls
    )
    *_, place = (place for call, place, path in earlier if (call, path) == ("open", blob.path))
    start_afresh()
    done = shim.pause_at(args, "open", place, lambda: invert_byte(backup / blob.name, 200))
    assert (Report(done).verdict, blob.path.read_bytes() == blob.data) == ("damaged", False)


def test_a_blob_under_the_name_of_a_like_one_is_found_in_a_text_report_too(blobcheck, store, blob):
    other = store.add_model("other", weights=b"other" + blob.data[5:]).weights
    blobcheck.run(store)
    other.path.rename(blob.path)
    assert f"content is in {blob.name}" in blobcheck.run(store).stdout


def is_located(blobcheck, store, *options, **how):
    return "ranges" in blobcheck.report(store, *options, **how).finding("digest-mismatch")


def test_the_checkpoints_that_protect_kept_serve_a_copy_of_the_store(blobcheck, store, blob):
    blobcheck.run("protect", store)
    copy = shutil.copytree(store.path, blobcheck.scratch / "copy")
    assert blobcheck.report(copy, "--state-dir", "first").verdict == "clean"
    assert checkpoints_in(blobcheck.scratch / "first", blob).exists()
    invert_byte(copy / blob.name, 100)
    assert is_located(blobcheck, copy, "--state-dir", "second")
    assert not is_located(blobcheck, copy, "--no-state")
    (kept,) = (copy / ".blobcheck/protection").glob("*.checkpoints")
    kept.write_bytes(b"rot")
    report = blobcheck.report(copy, "--state-dir", "third")
    assert (report.faults, report.stderr) == (["digest-mismatch"], "")


@needs_root
def test_a_check_by_hand_borrows_the_checkpoints_of_the_service(blobcheck, scratch, store, blob):
    blobcheck.run(store, "--state-dir", scratch / "lib/blobcheck")
    subprocess.run(["chmod", "777", scratch], check=True)
    invert_byte(blob.path, 100)
    script = 'mount --bind "$0" /var/lib && exec setpriv --reuid=65534 "$@"'
    assert is_located(
        blobcheck, store, wrapper=["unshare", "-m", "sh", "-c", script, scratch / "lib"]
    )
