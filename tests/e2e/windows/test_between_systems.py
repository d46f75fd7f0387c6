"""Each system reads what the other wrote, as on a drive that both use."""

import pytest

from support.files import KIB, MIB, contents_of, random_bytes, write_at, zero
from support.wine import HOST


@pytest.fixture(params=["windows-first", "linux-first"])
def programs(request, windows, blobcheck):
    return (windows, blobcheck) if request.param == "windows-first" else (blobcheck, windows)


def test_what_one_moved_aside_the_other_lists_and_restores(programs, store):
    writer, reader = programs
    weights = store.add_model(host=HOST).weights
    zero(weights.path)
    before = contents_of(store.path / "blobs")
    writer.report(store, "--quarantine")
    assert not weights.path.exists()
    assert weights.digest[7:19] in reader.run("quarantine", "list", store).stdout
    assert reader.run("quarantine", "restore", store).returncode == 0
    assert contents_of(store.path / "blobs") == before


def test_the_parity_of_one_repairs_for_the_other(programs, store):
    writer, reader = programs
    model = store.add_model(host=HOST, size=8 * MIB + 5)
    manifest = model.manifest.read_bytes()
    assert writer.run("protect", store).returncode == 0
    write_at(model.weights.path, MIB + 5, bytes(100 * KIB))
    zero(model.manifest)
    assert reader.report("repair", store, "--offline").verdict == "clean"
    assert model.weights.path.read_bytes() == model.weights.data
    assert model.manifest.read_bytes() == manifest


def test_the_report_of_one_opens_whole_in_the_other(programs, store, scratch):
    writer, reader = programs
    zero(store.add_model(host=HOST).weights.path)
    store.add_model("intact", host=HOST)
    written = writer.report(store, "--report", scratch / "report.json")
    assert written.faults == ["zero-filled"]
    merged = reader.report("merge", scratch / "report.json")
    assert merged.store == written.store | {"started": written.json["started"]}


def test_a_directory_that_one_sealed_shows_its_damage_to_the_other(programs, scratch):
    writer, reader = programs
    file = scratch / "plain/mod\u00e8les/a b.bin"
    file.parent.mkdir(parents=True)
    file.write_bytes(random_bytes(20 * KIB))
    assert writer.run("seal", scratch / "plain").returncode == 0
    assert reader.report(scratch / "plain").verdict == "clean"
    write_at(file, 100, b"other")
    finding = reader.report(scratch / "plain").finding("digest-mismatch")
    assert finding["path"] == "mod\u00e8les/a b.bin"
