"""What the header of a model file adds to its digest."""

import os

import pytest

from support.files import KIB, MIB, contents_of, invert_byte, write_at
from support.hub import REPO
from support.model_files import TENSOR, WEB_PAGE, Cache, gguf, lfs_pointer, safetensors, torch_zip

NAMED = {"m.gguf": gguf(), "m.safetensors": safetensors()}
BROKEN = {"cut": gguf()[:TENSOR], "pointer": lfs_pointer(gguf()), "page": WEB_PAGE}


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize(("change", "kind"), [(-1, "truncated"), (KIB, "oversized")])
def test_a_header_gives_the_size_that_nothing_else_does(blobcheck, scratch, name, change, kind):
    cache = Cache(scratch / "hub", NAMED, has_tree=False)
    os.truncate(cache.blob(name), len(NAMED[name]) + change)
    assert blobcheck.report(cache).finding(kind)["declared_size"] == len(NAMED[name])


def test_a_manifest_is_believed_before_a_damaged_header(blobcheck, store):
    weights = store.add_model(weights=gguf()).weights
    invert_byte(weights.path, gguf().index(b"third") + len(b"third") + 5)
    assert blobcheck.report(store).finding("digest-mismatch")["declared_size"] == len(gguf())


def test_zeros_over_the_end_of_a_zip_are_not_called_a_cut(blobcheck, scratch):
    cache = Cache(scratch / "hub", {"m.pt": torch_zip()}, has_tree=False)
    write_at(cache.blob("m.pt"), len(torch_zip()) - 16 * KIB, bytes(16 * KIB))
    assert blobcheck.report(cache).faults == ["zero-ranges"]


def test_every_format_names_the_damaged_tensors_as_text(blobcheck, scratch, store):
    name = "<b>\x1b[31m"
    weights = store.add_model(weights=gguf(names=["first", name, "third"])).weights
    write_at(weights.path, TENSOR + 8 * KIB, bytes(8 * KIB))
    done = blobcheck.run(store, "--report", scratch / "r.html", "--report", scratch / "r.json")
    assert "damaged tensors: <b>\\x1b[31m\n" in done.stdout.replace("x1B", "x1b")
    assert "damaged tensors: &#60;b&#62;" in (scratch / "r.html").read_text()
    assert blobcheck.report("merge", scratch / "r.json").finding("zero-ranges")["tensors"] == [name]


def test_only_the_first_twenty_damaged_tensors_are_named(blobcheck, store):
    names = [f"t{i}" for i in range(30)]
    os.truncate(store.add_model(weights=gguf(names=names, size=KIB)).weights.path, 2 * KIB)
    assert blobcheck.report(store).finding("truncated")["tensors"] == names[:20]


def test_a_tensor_of_zeros_that_checkpoints_vouch_for_is_not_called_damaged(blobcheck, store):
    data = bytearray(gguf(size=4 * MIB))
    data[KIB : 3 * MIB] = bytes(3 * MIB - KIB)
    weights = store.add_model(weights=bytes(data)).weights
    blobcheck.run(store)
    write_at(weights.path, 10 * MIB, bytes(8 * KIB))
    assert blobcheck.report(store).finding("zero-ranges")["tensors"] == ["third"]


@pytest.mark.parametrize("how", BROKEN)
def test_a_valid_digest_that_cannot_load_is_a_notice_beside_the_verdict(blobcheck, store, how):
    model = store.add_model(weights=BROKEN[how])
    report = blobcheck.report(store)
    assert (report.verdict, report.finding("unloadable")["models"]) == ("clean", [model.name])
    assert "cannot load" in blobcheck.run(store).stdout.splitlines()[0]


def test_with_loadable_it_is_damage_that_nothing_moves_or_repairs(blobcheck, scratch, store):
    model = store.add_model(weights=BROKEN["cut"])
    before = contents_of(store.path)
    for command in (["check"], ["prestart", "--strict"], ["repair", "--offline"]):
        report = blobcheck.report(
            *command, store, "--loadable", "--quarantine", "--report", "r.json"
        )
        assert (report.faults, report.models) == (["unloadable"], {model.name: "damaged"})
        assert (report.blobs["verified"], report.blobs["damaged"]) == (2, 1)
        assert (report.commands, contents_of(store.path)) == ([], before)
    assert blobcheck.report("merge", scratch / "r.json").faults == ["unloadable"]


def test_quick_reads_the_header_of_a_large_blob_only_with_loadable(blobcheck, store):
    store.add_model(weights=gguf(size=MIB)[:-1])
    assert blobcheck.report(store, "--quick").findings == []
    assert blobcheck.report(store, "--quick", "--loadable").faults == ["unloadable"]
    assert blobcheck.report(store, "--from-disk", "--loadable").faults == ["unloadable"]


def test_zeros_are_unloadable_only_where_a_name_promises_a_header(blobcheck, scratch, store):
    store.add_model(weights=bytes(64 * KIB))
    assert blobcheck.report(store, "--loadable").findings == []
    cache = Cache(scratch / "hub", {"m.gguf": bytes(64 * KIB), "zeros.bin": bytes(32 * KIB)})
    assert blobcheck.report(cache).finding("unloadable")["models"] == [REPO]


def test_intact_model_files_of_any_size_get_no_finding(blobcheck, scratch):
    large = {"l.gguf": gguf(size=2 * MIB), "l.safetensors": safetensors(size=2 * MIB)}
    cache = Cache(scratch / "hub", NAMED | large | {"m.pt": torch_zip()})
    assert blobcheck.report(cache, "--loadable").findings == []
