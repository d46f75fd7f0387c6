"""What macOS leaves behind: .DS_Store, and on exFAT or a share a ._NAME beside each NAME."""

import pytest

from support.every_store import GENERATORS, generate
from support.files import MIB, invert_byte, zero

APPLE_DOUBLE = b"\0\5\26\7\0\2\0\0Mac OS X        ".ljust(4096, b"\0")


def litter(top):
    for path in [path for path in top.rglob("*") if not path.name.startswith("._")]:
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
        if path.is_dir():
            (path / ".DS_Store").write_bytes(b"\0\0\0\1Bud1".ljust(6148, b"\0"))


@pytest.mark.parametrize("layout", GENERATORS)
def test_litter_beside_every_file_changes_no_verdict_and_adds_no_model(blobcheck, scratch, layout):
    made = generate(layout, scratch / "volume" / "store")
    before = blobcheck.report(*made.args)
    litter(scratch / "volume")
    after = blobcheck.report(*made.args)
    assert (after.verdict, after.faults) == ("clean", [])
    assert (after.blobs, after.models) == (before.blobs, before.models)


def test_litter_in_blobchecks_own_directories_hinders_no_command(blobcheck, scratch, store):
    moved, repaired = (store.add_model(name, size=4 * MIB).weights for name in "ab")
    blobcheck.run("protect", store)
    zero(moved.path)
    blobcheck.run(store, "--quarantine")
    listed = blobcheck.run("quarantine", "list", store).stdout
    litter(scratch)

    def quietly(*command):
        done = blobcheck.run(*command)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    assert quietly("quarantine", "list", store) == listed
    quietly("quarantine", "restore", store, moved.digest)
    moved.path.write_bytes(moved.data)
    invert_byte(repaired.path)
    quietly("repair", store, "--offline")
    assert repaired.path.read_bytes() == repaired.data
    litter(scratch)
    quietly("protect", store)
    quietly("quarantine", "purge", store, "--yes")
    assert blobcheck.report(store).faults == []


def test_a_seal_lists_no_junk(blobcheck, scratch):
    directory = scratch / "model"
    (directory / "inner").mkdir(parents=True)
    (directory / "inner/config.json").write_text("{}")
    litter(scratch)
    assert blobcheck.run("seal", directory).returncode == 0
    assert (directory / "SHA256SUMS").read_text().split()[1::2] == ["inner/config.json"]
    litter(scratch)
    assert blobcheck.report(directory).faults == []
