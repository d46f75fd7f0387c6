"""The Windows program's copies, as the Linux one judges them."""

from support.copies import copy, files_in, leftovers_in
from support.files import KIB, MIB, invert_byte
from support.model_files import gguf, make_directory, sharded
from support.wine import HOST


def test_the_intact_models_of_an_ollama_store_arrive(windows, blobcheck, store, scratch):
    good = store.add_model("good", host=HOST, size=2 * MIB)
    expected = files_in(store.path)
    invert_byte(store.add_model("bad", host=HOST).weights.path, 9 * KIB)
    usb = scratch / "usb"
    assert "not copied" in copy(windows, store, usb, status=1).stderr
    assert (files_in(usb), leftovers_in(usb)) == (expected, [])
    assert blobcheck.report(usb).models == {good.name: "ok"}
    assert "there already" in copy(windows, store, usb, "--model", good.name).stdout


def test_a_plain_directory_arrives_sealed(windows, blobcheck, scratch):
    source, usb = make_directory(scratch / "plain", {"m.gguf": gguf()}), scratch / "usb"
    make_directory(source / "mod\u00e8les", sharded())
    copy(windows, source, usb)
    assert files_in(source).items() < files_in(usb).items() and leftovers_in(usb) == []
    report = blobcheck.report(usb)
    assert (report.verdict, report.blobs["verified"]) == ("clean", len(files_in(source)))
