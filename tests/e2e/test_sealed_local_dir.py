"""A sealed directory that `hf download --local-dir` has since put files into."""

import pytest

from support.files import KIB, decay
from support.model_files import download_into, gguf, list_of, make_directory, seal_and_protect


@pytest.fixture(params=[".", "loras"])
def downloads(request, blobcheck, scratch):
    files = {"loras/a.gguf": gguf(1), "loras/b.gguf": gguf(2), "vae/c.gguf": gguf(3)}
    root = seal_and_protect(blobcheck, make_directory(scratch / "models", files))
    return download_into(root / request.param, {"hf.gguf": gguf(4)})


def test_its_sealed_files_are_still_checked_and_repaired(blobcheck, scratch, downloads):
    root = scratch / "models"
    assert blobcheck.report("protect", root).verdict == "clean"
    assert "not verified" not in blobcheck.run(root).stdout
    for path in (root / "loras/a.gguf", root / "vae/c.gguf", downloads / "hf.gguf"):
        intact = path.read_bytes()
        decay(path, KIB)
        assert blobcheck.report(root).verdict == "damaged"
        assert blobcheck.report("repair", root, "--offline").verdict == "clean"
        assert path.read_bytes() == intact


def test_the_advised_update_accepts_an_edit_and_a_deletion(blobcheck, scratch, downloads):
    root = scratch / "models"
    (root / "loras/a.gguf").write_bytes(gguf(5))
    (root / "loras/b.gguf").unlink()
    assert f"remove it from the list: blobcheck seal {root} --update" in " ".join(
        blobcheck.run(root).stdout.split()
    )
    assert blobcheck.run("seal", root, "--update").returncode == 0
    assert blobcheck.report(root).verdict == "clean"
    assert b"hf.gguf" not in (root / "SHA256SUMS").read_bytes()


def test_a_download_over_a_sealed_file_is_judged_by_its_own_record(blobcheck, scratch, downloads):
    name = (scratch / "models/loras/a.gguf").relative_to(downloads)
    download_into(downloads, {str(name): gguf(5)})
    assert blobcheck.report(scratch / "models").verdict == "clean"


def test_a_list_that_was_downloaded_is_neither_used_nor_changed(blobcheck, scratch):
    theirs = list_of({"not-wanted.gguf": gguf(1)})
    root = download_into(scratch / "models", {"SHA256SUMS": theirs})
    (root / "mine.gguf").write_bytes(gguf(2))
    assert blobcheck.run("seal", root).returncode != 0
    assert blobcheck.report(root).verdict == "clean"
    assert (root / "SHA256SUMS").read_bytes() == theirs
