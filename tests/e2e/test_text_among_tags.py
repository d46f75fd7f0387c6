"""A text file that was saved among Ollama's tags is no model, and is no corrupt manifest."""

import os
import subprocess

import pytest

from support.files import contents_of, zero
from support.made_store import write
from support.ollama_store import Store

TEXTS = {
    "Modelfile": b'FROM tiny\nSYSTEM """caf\xc3\xa9"""\n',
    "mine": "FROM tiny\r\n".encode("utf-16"),
    "README.md": b"\xef\xbb\xbf[a link](to/somewhere)\n",
    "run": b"#!/bin/sh\nollama run tiny\n",
    "ideas": b"try a longer context\n",
}
CORRUPTIONS = {
    "zeros": lambda manifest: bytes(len(manifest)),
    "empty": lambda manifest: b"",
    "blank": lambda manifest: b"\n",
    "cut": lambda manifest: manifest[:5],
    "headless": lambda manifest: manifest[40:],
    "marked": lambda manifest: b"\xef\xbb\xbf" + manifest,
    "utf-16": lambda manifest: manifest.decode().encode("utf-16"),
    "overwritten": lambda manifest: b"404 page not found\n",
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_file_is_no_model_and_the_advised_move_keeps_it(blobcheck, store, name):
    model = store.add_model()
    text = write(model.manifest.with_name(name), TEXTS[name])
    write(store.path / f"saved-tiny-{name}", "in the way")
    before = sorted(contents_of(store.path).values())
    report = blobcheck.report(store)
    assert store.path / report.finding("manifest-invalid")["path"] == text
    assert report.models == {model.name: "ok"}
    assert "not remove" not in blobcheck.run(store).stdout
    (move,) = report.commands
    assert move[:2] == ["mv", "-n"]
    subprocess.run(move, check=True)
    assert blobcheck.report(store).findings == []
    assert sorted(contents_of(store.path).values()) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Modelfile", b'FROM tiny\nSYSTEM """Answer with the keys "size" and "layers"."""\n'),
        ("creative", b'from tiny\nSYSTEM """Give the "size"."""\n'),
        ("creative", b"FROM tiny\nSYSTEM caf\xe9\n"),
        ("notes.txt", b'mind the "size"\n'),
        ("README", b"caf\xe9\n"),
        ("README", "it\u2019s mine\r\n".encode("utf-16")),
        ("Modelfile", b""),
        ("notes.txt", b""),
        ("README", b"\n"),
    ],
)
def test_a_name_or_a_first_word_identifies_a_text_file_whatever_else_it_holds(
    blobcheck, store, name, content
):
    model = store.add_model()
    write(model.manifest.with_name(name), content)
    report = blobcheck.report(store)
    assert report.models == {model.name: "ok"}
    assert [command[0] for command in report.commands] == ["mv"]
    assert "not remove" not in blobcheck.run(store).stdout


@pytest.mark.parametrize(
    ("tag", "how"),
    [("keynote", "empty"), ("notes", "zeros"), ("notes", "cut"), ("notes", "utf-16")],
)
def test_a_corrupt_manifest_whose_tag_sounds_like_text_is_still_a_model_to_pull(
    blobcheck, store, tag, how
):
    model = store.add_model(tag=tag)
    write(model.manifest, CORRUPTIONS[how](model.manifest.read_bytes()))
    assert blobcheck.report(store).commands == [["ollama", "pull", model.name]]


@pytest.mark.parametrize("at_risk", ["orphan", "loose file", "misspelt use"])
def test_no_move_is_advised_that_would_let_ollama_delete_a_file(blobcheck, store, at_risk):
    model = store.add_model()
    write(model.manifest.with_name("Modelfile"), TEXTS["Modelfile"])
    if at_risk == "misspelt use":
        file = model.weights.path
        write(model.manifest, model.manifest.read_text().replace(model.weights.digest, file.name))
    elif at_risk == "orphan":
        file = store.add_blob(b"an orphan").path
    else:
        file = write(store.path / "blobs/mine.gguf", "weights")
    report = blobcheck.report(store)
    assert report.commands == []
    assert file.name in report.finding("manifest-invalid")["message"]


def test_beside_a_corrupt_manifest_only_that_is_pulled_and_nothing_is_moved(blobcheck, store):
    model = store.add_model()
    write(model.manifest.with_name("Modelfile"), TEXTS["Modelfile"])
    zero(model.manifest)
    assert blobcheck.report(store).commands == [["ollama", "pull", model.name]]


@pytest.mark.parametrize("spoil", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_what_may_have_been_a_manifest_is_still_a_model_to_pull(blobcheck, store, spoil):
    model = store.add_model(tag="7b")
    write(model.manifest, spoil(model.manifest.read_bytes()))
    report = blobcheck.report(store)
    assert report.models == {model.name: "damaged"}
    assert report.commands == [["ollama", "pull", model.name]]


def test_the_real_ollama_keeps_every_blob_after_the_advised_move(blobcheck, ollama):
    store = Store(ollama.path)
    write(store.add_model().manifest.with_name("Modelfile"), TEXTS["Modelfile"])
    for blob in store.path.glob("blobs/*"):
        os.utime(blob, (1, 1))  # The sweep spares new files.
    subprocess.run(blobcheck.report(store).commands[0], check=True)
    with ollama:
        pass
    report = blobcheck.report(store)
    assert (report.findings, report.blobs["verified"]) == ([], 3)
