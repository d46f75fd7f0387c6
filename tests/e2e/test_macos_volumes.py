"""What macOS does on a portable disk, in iCloud Drive and under privacy protection, by the shim."""

import os

import pytest

from support.every_store import GENERATORS, generate
from support.files import MIB, contents_of, invert_byte
from support.made_store import write
from support.program import Report
from support.shim import Fault, Shim

PLACEHOLDER = "it is a cloud placeholder"


@pytest.fixture
def shim(blobcheck):
    return Shim(blobcheck)


@pytest.fixture
def on_fat(shim):
    shim.settings["SHIM_APPLE_FAT"] = 1
    return shim


def report_of(shim, *args, fault=None):
    return Report(shim.run([*args, "--format", "json"], fault))


def test_the_selftest_passes_on_fat_and_leaves_nothing_behind(on_fat, scratch):
    (scratch / "volume").mkdir()
    done = on_fat.run(["selftest", scratch / "volume"])
    assert done.returncode == 0, done.stdout
    assert any(path.name.startswith("._") for _, _, path in on_fat.calls)
    assert list((scratch / "volume").iterdir()) == []


@pytest.mark.parametrize("quarantines_first", [False, True])
def test_a_blob_that_a_crash_emptied_on_fat_is_found_and_repaired(
    on_fat, store, scratch, quarantines_first
):
    weights = store.add_model(size=MIB).weights
    backup = write(scratch / "backup" / weights.path.name, weights.data).parent
    weights.path.write_bytes(b"")
    assert report_of(on_fat, store, *["--quarantine"] * quarantines_first).faults == ["truncated"]
    assert weights.path.exists() != quarantines_first
    assert report_of(on_fat, "repair", store, "--offline", "--from", backup).verdict == "clean"
    assert weights.path.read_bytes() == weights.data
    assert on_fat.run(["quarantine", "purge", store, "--yes"]).returncode == 0
    assert not list(store.path.glob(".blobcheck/quarantine/*"))


def test_the_lock_on_fat_keeps_a_second_run_out_and_is_removed_afterwards(on_fat, blobcheck, store):
    weights = store.add_model(size=4 * MIB).weights
    assert report_of(on_fat, "protect", store).verdict == "clean"
    invert_byte(weights.path)

    def try_a_second_repair():
        assert list(store.path.rglob("*lock"))
        assert blobcheck.run("repair", store, "--offline", "--deadline", "1s").returncode != 0

    done = on_fat.pause_at(["repair", store, "--offline"], "link", 0, try_a_second_repair)
    assert done.returncode == 0, done.stdout
    assert not list(store.path.rglob("*lock"))


def test_a_directory_on_fat_is_sealed_protected_and_repaired_without_its_companions(
    on_fat, scratch
):
    data = bytes(range(256)) * 16384
    weights = write(scratch / "model/inner/model.tflite", data)
    write(weights.with_name("._model.tflite"), "attributes")
    model = scratch / "model"
    for command in (["seal"], ["protect"], ["seal", "--update"], ["protect"], ["check"]):
        done = on_fat.run([*command, model])
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert (model / "._SHA256SUMS").exists()
    assert (model / "SHA256SUMS").read_text().split()[1::2] == ["inner/model.tflite"]
    sealed = weights.stat()
    invert_byte(weights)
    os.utime(weights, ns=(sealed.st_atime_ns, sealed.st_mtime_ns))  # Corruption, and no edit.
    assert report_of(on_fat, "repair", model, "--offline").verdict == "clean"
    assert weights.read_bytes() == data


@pytest.mark.parametrize("layout", GENERATORS)
def test_a_placeholder_for_a_blob_makes_a_check_incomplete(shim, scratch, layout):
    made = generate(layout, scratch / "store")
    assert report_of(shim, *made.args).verdict == "clean"
    shim.settings["SHIM_EVICTED"] = made.victim.resolve()
    report = report_of(shim, *made.args)
    assert (report.verdict, report.faults) == ("incomplete", ["unreadable"])
    assert PLACEHOLDER in report.finding("unreadable")["message"]


@pytest.mark.parametrize("command", ["--quarantine", "repair --offline", "protect"])
@pytest.mark.parametrize("part", ["weights", "manifest"])
def test_no_command_moves_a_placeholder_or_drops_its_protection(shim, store, command, part):
    model = store.add_model(size=4 * MIB)
    assert report_of(shim, "protect", store).verdict == "clean"
    before = contents_of(store.path)
    shim.settings["SHIM_EVICTED"] = model.weights.path if part == "weights" else model.manifest
    report = report_of(shim, *command.split(), store)
    assert (report.verdict, report.faults) == ("incomplete", ["unreadable"])
    assert contents_of(store.path) == before


@pytest.mark.parametrize("name", ["model.gguf", "model.safetensors", "pytorch_model.bin"])
def test_a_placeholder_with_no_digest_is_not_called_malformed_and_is_not_sealed(
    shim, scratch, name
):
    shim.settings["SHIM_EVICTED"] = write(scratch / "model" / name, bytes(MIB))
    report = report_of(shim, scratch / "model")
    assert report.verdict == "incomplete" and PLACEHOLDER in report.finding("unreadable")["message"]
    done = shim.run(["seal", scratch / "model"])
    assert done.returncode == 1 and PLACEHOLDER in done.stdout + done.stderr
    assert not (scratch / "model/SHA256SUMS").exists()


def test_a_store_that_is_not_permitted_is_incomplete_and_sudo_is_not_advised(shim, store):
    store.add_model()
    report = report_of(shim, store, fault=Fault("open", 0, "EPERM", lasts=True))
    assert report.verdict == "incomplete" and report.commands == []
