"""The weights of a file with no digest are read, and `seal` does not vouch for corrupt ones."""

import hashlib
import json
import os
import struct

import pytest

from support.files import KIB, MIB, decay, random_bytes, write_at
from support.made_store import write
from support.model_files import kinds_by_path, list_of, make_directory, torch_zip
from support.more_formats import MATRIX, float_weights, halves, unpack_real_models, whisper

HOLE = (MATRIX + 112 * KIB) // 4096 * 4096  # Inside m1.
NAN = b"\xff\xff\xff\x7f"


@pytest.fixture
def model(scratch):
    return write(scratch / "weights/m.safetensors", float_weights())


@pytest.fixture
def holed(model):
    write_at(model, HOLE, bytes(128 * KIB))
    return model


def test_a_hole_is_suspect_with_its_range_and_its_tensor(blobcheck, holed):
    report = blobcheck.report(holed.parent)
    finding = report.finding("suspect")
    assert (report.verdict, finding["severity"], finding["tensors"]) == (
        "incomplete",
        "unverified",
        ["m1"],
    )
    assert finding["ranges"] == [{"offset": HOLE, "length": 128 * KIB}]
    assert report.store["bytes_read"] >= holed.stat().st_size
    assert not any("seal" in command for command in report.commands)


def one_tensor(dtype, shape, data):
    head = json.dumps({"t": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}})
    return struct.pack("<Q", len(head)) + head.encode() + data


def padded(count, to):
    return halves(count).ljust(2 * to, b"\0")


MEANT_ZEROS = {
    "mask of infinities": ("F16", [50_000], bytes(90_000) + b"\x00\xfc" * 5000),
    "mask of the lowest float": ("F32", [50_000], b"\xff\xff\x7f\xff" * 500 + bytes(198_000)),
    "mask of booleans": ("BOOL", [100_000], b"\1" * 30_000 + bytes(70_000)),
    "a few numbers": ("F16", [1, 50_000], padded(4, 50_000)),
    "columns of long rows": ("F16", [3, 200_000], padded(100_000, 200_000) * 3),
    "short rows of experts": ("F16", [2, 4096, 16], padded(800, 65_536) + padded(16_000, 65_536)),
}


@pytest.mark.parametrize("name", MEANT_ZEROS)
def test_zeros_that_a_program_wrote_are_no_hole(blobcheck, scratch, name):
    path = write(scratch / "m.safetensors", one_tensor(*MEANT_ZEROS[name]))
    assert blobcheck.report(path).faults == ["no-digest"]


@pytest.mark.parametrize("shape", [[400_000], [2, 200_000], [2, 12_500, 16]], ids=str)
def test_a_hole_is_found_in_long_rows_and_in_short_ones(blobcheck, scratch, shape):
    path = write(scratch / "m.safetensors", one_tensor("F16", shape, halves(400_000)))
    write_at(path, 100 * KIB, bytes(64 * KIB))
    assert blobcheck.report(path).faults == ["suspect"]


def test_quick_reads_only_the_header(blobcheck, holed):
    report = blobcheck.report(holed, "--quick")
    assert report.faults == ["no-digest"]
    assert report.store["bytes_read"] < 8 * KIB


@pytest.mark.parametrize("options", [[], ["--from-disk"], ["--jobs", "1"], ["--rate-limit", "1G"]])
def test_damage_is_found_in_any_segment_of_a_large_file_however_it_is_read(
    blobcheck, scratch, options
):
    path = write(scratch / "m.safetensors", float_weights(matrices=150))
    assert blobcheck.report(path, *options).faults == ["no-digest"]
    write_at(path, 8 * MIB - 40 * KIB, bytes(80 * KIB))
    write_at(path, path.stat().st_size - 4, NAN)
    assert blobcheck.report(path, *options).finding("suspect")["tensors"] == ["m20", "m21", "m149"]


def test_a_deadline_that_cuts_the_read_short_leaves_the_file_not_reached(blobcheck, holed):
    report = blobcheck.report(holed, "--rate-limit", "100K", "--deadline", "300ms")
    assert report.faults == ["not-reached"]


def test_a_file_with_a_digest_is_judged_by_that_alone(blobcheck, holed):
    write(holed.with_name("SHA256SUMS"), list_of({holed.name: holed.read_bytes()}))
    assert blobcheck.report(holed.parent).verdict == "clean"


def test_a_listed_files_own_zero_rows_are_not_blamed_for_its_damage(blobcheck, model):
    write_at(model, KIB + 8, bytes(MATRIX + 20 * 2000))
    write(model.with_name("SHA256SUMS"), list_of({model.name: model.read_bytes()}))
    decay(model, MIB)
    assert "tensors" not in blobcheck.report(model).finding("digest-mismatch")
    write_at(model, HOLE, bytes(8 * KIB))
    finding = blobcheck.report(model).finding("zero-ranges")
    assert (finding["ranges"], finding["tensors"]) == (
        [{"offset": HOLE, "length": 8 * KIB}],
        ["m1"],
    )


def test_seal_refuses_a_suspect_file_and_seals_the_rest_unless_it_is_forced(blobcheck, holed):
    make_directory(holed.parent, {"intact.safetensors": float_weights()})
    done = blobcheck.run("seal", holed.parent)
    assert done.returncode == 1
    assert "m.safetensors was not sealed: it looks corrupt" in done.stderr
    assert "in m1" in done.stderr
    assert kinds_by_path(blobcheck.report(holed.parent)) == {holed.name: "suspect"}

    assert blobcheck.run("seal", holed.parent, "--force").returncode == 0
    assert blobcheck.report(holed.parent).verdict == "clean"
    again = blobcheck.run("seal", holed.parent, "--update")
    assert again.returncode == 0
    assert "has not changed since it was sealed, but it looks corrupt" in again.stderr


def test_update_does_not_renew_a_file_that_was_saved_with_nan(blobcheck, model):
    assert blobcheck.run("seal", model.parent).returncode == 0
    write_at(model, HOLE, NAN)
    assert blobcheck.run("seal", model.parent, "--update").returncode == 1
    assert blobcheck.report(model.parent).finding("digest-mismatch")["modified"]


def test_force_does_not_seal_a_file_that_is_surely_damaged(blobcheck, scratch):
    directory = make_directory(
        scratch / "w", {"cut.safetensors": float_weights()[:-1], "m.pt": torch_zip()}
    )
    decay(directory / "m.pt", 100 * KIB)
    assert blobcheck.run("seal", directory, "--force").returncode == 1
    assert kinds_by_path(blobcheck.report(directory)) == {
        "cut.safetensors": "truncated",
        "m.pt": "malformed",
    }


def test_seal_takes_single_files_and_leaves_the_others(blobcheck, scratch):
    names = ["a.safetensors", "b.safetensors", "c.safetensors", "sub/d.safetensors"]
    directory = make_directory(scratch / "w", dict.fromkeys(names, float_weights()))
    assert blobcheck.run("seal", directory / names[0], directory / names[2]).returncode == 0
    assert set(kinds_by_path(blobcheck.report(directory))) == {names[1], names[3]}

    write_at(directory / names[0], HOLE, b"edit")
    assert blobcheck.run("seal", directory / names[1], "--update").returncode == 0
    assert blobcheck.report(directory).finding("digest-mismatch")["modified"]
    for unfit in (
        write(directory / ".hidden", b"x"),
        directory / "SHA256SUMS",
        directory / "absent",
    ):
        done = blobcheck.run("seal", unfit)
        assert (done.returncode, unfit.name in done.stderr) == (1, True)


DATA_HASH = hashlib.sha256(float_weights()[KIB + 8 :]).hexdigest()


@pytest.mark.parametrize(
    "metadata",
    [{"sshs_model_hash": DATA_HASH}, {"modelspec.hash_sha256": "0x" + DATA_HASH.upper()}],
)
def test_a_hash_in_the_header_verifies_a_file_and_a_mismatch_is_only_a_notice(
    blobcheck, scratch, metadata
):
    path = write(scratch / "m.safetensors", float_weights(metadata))
    report = blobcheck.report(path)
    assert (report.verdict, report.blobs["verified"], report.models) == (
        "clean",
        1,
        {path.name: "ok"},
    )
    assert blobcheck.report(path, "--quick").faults == ["no-digest"]

    write_at(path, HOLE, b"\x01\x02")
    report = blobcheck.report(path)
    assert (report.faults, report.blobs["verified"]) == (["no-digest"], 0)
    assert "hash in its header" in report.finding("manifest-quirk")["message"]


def test_the_hash_of_nothing_in_a_header_is_ignored(blobcheck, scratch):
    path = write(
        scratch / "m.safetensors", float_weights({"sshs_model_hash": hashlib.sha256().hexdigest()})
    )
    assert [finding["kind"] for finding in blobcheck.report(path).findings] == ["no-digest"]


def test_the_hash_in_a_torch_hub_name_verifies_a_file_and_a_date_there_does_not_count(
    blobcheck, scratch
):
    named = f"net-{hashlib.sha256(torch_zip()).hexdigest()[:10]}.pth"
    directory = make_directory(
        scratch / "w", dict.fromkeys([named, "net-20240131.pth", "net-0123abcd.pth"], torch_zip())
    )
    report = blobcheck.report(directory)
    assert set(kinds_by_path(report)) == {"net-20240131.pth", "net-0123abcd.pth"}
    assert report.finding("manifest-quirk")["path"] == "net-0123abcd.pth"


@pytest.fixture
def real(scratch):
    directory = unpack_real_models(scratch)
    write(directory / "ggml-tiny.bin", whisper())
    return directory


def test_nothing_that_real_writers_wrote_is_suspect_and_all_of_it_is_sealed(blobcheck, real):
    report = blobcheck.report(real)
    assert kinds_by_path(report) == {path.name: "no-digest" for path in real.iterdir()}
    assert all("no sign of damage" in finding["message"] for finding in report.findings)
    done = blobcheck.run("seal", real)
    assert (done.returncode, done.stderr) == (0, "")


# The first weights of each, as make.py draws them.
HALF, FLOAT = bytes.fromhex("c4a5e6a5229d71a0"), bytes.fromhex("2575b8bc7dcdbcbc")
DENSE = [
    ("model.safetensors", "dense.weight", "suspect"),
    ("older-2.pth", "dense.weight", "suspect"),
    ("older-4.pth", "dense.weight", "suspect"),
    ("no-crc.pt", "dense.weight", "suspect"),
    ("zip-2.ckpt", "dense.weight", "malformed"),
    ("zip-4.ckpt", "dense.weight", "malformed"),
]


@pytest.mark.parametrize("damage", [bytes(70 * KIB), random_bytes(64 * KIB)], ids=["hole", "noise"])
@pytest.mark.parametrize(("name", "tensor", "kind"), DENSE)
def test_damage_to_a_real_file_is_found_in_the_right_tensor(
    blobcheck, real, name, tensor, kind, damage
):
    write_at(real / name, (real / name).read_bytes().index(HALF) + 50_001, damage)
    assert blobcheck.report(real / name).finding(kind)["tensors"] == [tensor]


@pytest.mark.parametrize("name", ["model.onnx", "weights", "older-module.pth.tar"])
def test_one_nan_in_a_real_network_is_found(blobcheck, real, name):
    write_at(real / name, (real / name).read_bytes().index(FLOAT) + 4000, NAN)
    finding = blobcheck.report(real).finding("suspect")
    assert (finding["path"], finding["ranges"][0]["length"]) == (name, 4)
    assert finding["tensors"][0].endswith("weight")


@pytest.mark.parametrize(
    ("name", "fault"),
    [("weight_ih_l0", "suspect"), ("layer.lora_A", "suspect"), ("best_metrics", "no-digest")],
)
def test_nan_in_a_checkpoint_counts_only_under_a_name_of_weights(blobcheck, real, name, fault):
    data = (real / "older-2.pth").read_bytes().replace(b"dense.weight", name.encode())
    path = write(real / "renamed.pth", data)
    write_at(path, data.index(HALF), NAN)
    assert blobcheck.report(path).faults == [fault]


def test_a_zip_member_whose_own_header_is_gone_is_malformed(blobcheck, real):
    path = real / "no-crc.pt"
    write_at(path, path.read_bytes().index(b"PK\3\4", 200 * KIB), bytes(30))
    assert "is not at offset" in blobcheck.report(path).finding("malformed")["message"]


def test_external_data_that_is_too_short_is_truncated(blobcheck, real):
    size = (real / "weights").stat().st_size
    os.truncate(real / "weights", size - 1)
    finding = blobcheck.report(real).finding("truncated")
    assert (finding["path"], finding["declared_size"]) == ("weights", size)
