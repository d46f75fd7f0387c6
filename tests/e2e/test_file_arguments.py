"""Files that are given as arguments: the rest of their directory is read only as far as needed."""

import pytest

from support.files import invert_byte
from support.made_store import hex_of
from support.model_files import gguf, kinds_by_path, list_of, make_directory

DATA = gguf()
HEX = hex_of(DATA)


@pytest.fixture
def directory(scratch):
    return scratch / "weights"


def test_files_of_one_directory_are_one_store_and_only_they_are_checked(blobcheck, directory):
    files = {f"{i}.gguf": gguf(str(i)) for i in range(5)}
    make_directory(directory, {**files, "SHA256SUMS": list_of(files)})
    for name in ("2.gguf", "4.gguf"):
        invert_byte(directory / name, len(files[name]) - 1)
    report = blobcheck.report(*(directory / f"{i}.gguf" for i in range(4)))
    assert kinds_by_path(report) == {"2.gguf": "digest-mismatch"}
    assert report.blobs["verified"] == 3


@pytest.mark.parametrize(
    ("list_name", "line"),
    [
        ("SHA256SUMS", "{hex}  ./m.gguf"),
        ("SHA256SUMS", "{hex}  .\\m.gguf"),
        ("SHA256SUMS", "{hex}  m.gguf "),
        ("SHA256SUMS", "{hex}  {directory}/m.gguf"),
        ("SHA256SUMS", "SHA256 (m.gguf) = {hex}"),
        ("../SHA256SUMS", "{hex}  weights/m.gguf"),
        ("../SHA256SUMS", "{hex}  weights\\m.gguf"),
        ("other.sha256", "{hex}  m.gguf"),
        ("m.sha256", "{hex}"),
    ],
)
def test_a_named_file_is_verified_however_a_list_spells_it(blobcheck, directory, list_name, line):
    make_directory(directory, {"m.gguf": DATA, "n.gguf": b"not a model"})
    (directory / list_name).write_text(line.format(hex=HEX, directory=directory) + "\n")
    report = blobcheck.report(directory / "m.gguf")
    assert (report.faults, report.blobs["verified"]) == ([], 1)


def test_a_named_part_has_the_other_parts_of_its_set_verified(blobcheck, directory):
    parts = {"first.gguf": DATA, "second.gguf": gguf("second")}
    index = '{"weight_map": {"a": "first.gguf", "b": "second.gguf"}}'
    make_directory(directory, {**parts, "m.gguf.index.json": index, "SHA256SUMS": list_of(parts)})
    invert_byte(directory / "second.gguf", len(parts["second.gguf"]) - 1)
    report = blobcheck.report(directory / "first.gguf")
    assert kinds_by_path(report) == {"second.gguf": "digest-mismatch"}


def test_a_named_file_that_is_absent_has_not_moved_to_its_listed_twin(blobcheck, directory):
    listed = list_of({"m.gguf": DATA, "twin.gguf": DATA})
    make_directory(directory, {"twin.gguf": DATA, "SHA256SUMS": listed})
    assert blobcheck.report(directory / "m.gguf").finding("missing").get("found_at") is None
