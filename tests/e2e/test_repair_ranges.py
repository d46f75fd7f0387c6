"""What is fetched of a model file that was never seen intact, and so has no checkpoints."""

import io
import json
import os
import struct
import zipfile

import pytest

from support.files import KIB, MIB, random_bytes, unnoticed, write_at
from support.model_files import list_of, make_directory
from support.more_formats import halves
from support.publishers import REPO, HuggingFace
from support.registry import Server

ROW = 2 * KIB


def model_of(tensors):
    entries, offset = {}, 0
    for index, data in enumerate(tensors):
        shape, end = [len(data) // ROW, ROW // 2], offset + len(data)
        entries[f"t{index}"] = {"dtype": "F16", "shape": shape, "data_offsets": [offset, end]}
        offset = end
    head = json.dumps(entries).encode().ljust(32 * KIB - 8)
    return struct.pack("<Q", len(head)) + head + b"".join(tensors)


def new_lora(tensor):
    """Every second tensor is all zeros. The first begins at 32 KiB."""
    return model_of([halves(tensor // 2), bytes(tensor)] * (12 * MIB // tensor))


def archive():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        members = [halves(4 * MIB), bytes(8 * MIB), halves(MIB // 4, 1)]
        for index, data in enumerate(members):
            zipped.writestr(f"archive/data/{index}", data)
    return file.getvalue()


@pytest.fixture
def cost_of(blobcheck, scratch):
    def repair(data, damage, *options, name="m.safetensors"):
        files = {name: data}
        path = make_directory(scratch / "m", files | {"SHA256SUMS": list_of(files)}) / name
        with unnoticed(path):
            damage(path)
        with Server(lambda request: request.reply_with_range(data)) as server:
            options += ("--from", server.url, "--insecure", "--revert")
            report = blobcheck.report("repair", path.parent, *options)
        assert path.read_bytes() == data, report.findings
        return server.bytes_sent

    return repair


DAMAGE = {
    "a hole": lambda path: write_at(path, 4 * MIB + 300 * KIB + 512, bytes(MIB)),
    "a hole of whole rows": lambda path: write_at(path, 4 * MIB + 300 * KIB, bytes(MIB)),
    "a hole beside a zero tensor": lambda path: write_at(path, 5 * MIB + 64 * KIB, bytes(MIB)),
    "a sector of zeros": lambda path: write_at(path, 4 * MIB + 64 * KIB, bytes(4 * KIB)),
    "a hole in the header": lambda path: write_at(path, 0, bytes(MIB)),
    "noise": lambda path: write_at(path, 4 * MIB + 300 * KIB, random_bytes(64 * KIB)),
    "a missing tail": lambda path: os.truncate(path, 23 * MIB),
}


@pytest.mark.parametrize("tensor", [2 * MIB, 128 * KIB])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_in_a_new_lora_costs_none_of_its_zero_tensors(cost_of, damage, tensor):
    assert cost_of(new_lora(tensor), DAMAGE[damage]) < 2 * MIB


def test_a_repair_in_place_fetches_as_little(cost_of):
    assert cost_of(new_lora(2 * MIB), DAMAGE["noise"], "--in-place") < MIB


def test_a_lost_tensor_is_fetched_with_the_zero_tensors_and_before_the_whole_file(cost_of):
    data = new_lora(2 * MIB)
    assert 12 * MIB < cost_of(data, lambda p: write_at(p, 32 * KIB, bytes(2 * MIB))) < 15 * MIB


def test_a_surplus_costs_nothing(cost_of):
    assert cost_of(new_lora(2 * MIB), lambda path: write_at(path, 25 * MIB, b"more")) < KIB


def test_a_hole_in_a_zip_member_costs_only_itself(cost_of):
    assert cost_of(archive(), DAMAGE["a hole"], name="m.pt") < 2 * MIB


def test_a_wrong_byte_in_a_zip_costs_its_member(cost_of):
    assert cost_of(archive(), lambda p: write_at(p, 16 * MIB + 9 * KIB, b"abc"), name="m.pt") < MIB


@pytest.mark.parametrize("options", [[], ["--in-place"]], ids=str)
def test_a_fine_tune_that_the_samples_miss_is_replaced_only_with_revert(
    blobcheck, scratch, options
):
    tensors = [halves(8 * KIB, seed) for seed in range(200)]
    published = model_of(tensors)
    mine = model_of([*tensors[:2], halves(8 * KIB, 999), *tensors[3:]])
    path = make_directory(scratch / "m", {"m.safetensors": mine}) / "m.safetensors"
    with HuggingFace() as hub:
        blobcheck.env |= hub.env
        hub.commit({path.name: published})
        repair = ("repair", path.parent, "--repo", REPO, "--insecure", *options)
        refused = blobcheck.report(*repair).finding("digest-mismatch")
        assert "fine-tune" in refused["action"] and "--revert" in refused["action"]
        assert [file for file in path.parent.rglob("*") if file.is_file()] == [path]
        assert path.read_bytes() == mine
        assert blobcheck.report(*repair, "--revert").verdict == "clean"
    assert path.read_bytes() == published
