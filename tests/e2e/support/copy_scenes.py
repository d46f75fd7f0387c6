"""Scenes for `copy`, as in scenes.py. A model at the destination is always whole or absent."""

import shutil

from support.copies import files_in, leftovers_in
from support.files import KIB, contents_of
from support.model_files import Cache, gguf, make_directory, sharded
from support.ollama_store import Store


class CopyScene:
    blob = None

    def __init__(self, blobcheck, directory, _registry):
        self.blobcheck = blobcheck
        self.directory = directory / "scene"
        self.source, self.destination = self.directory / "from", self.directory / "to"
        self.args = ["copy", self.source, self.destination, "--no-state"]

    def lay(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        self.prepare()
        self.before = contents_of(self.source)
        self.bystanders = files_in(self.destination)

    def assert_nothing_is_lost(self):
        assert contents_of(self.source) == self.before
        arrived, wanted = files_in(self.destination), files_in(self.source)
        assert self.bystanders.items() <= arrived.items()
        assert all(arrived[name] == wanted[name] for name in arrived.keys() & wanted.keys())
        assert self.blobcheck.report(self.destination, "--no-state").verdict != "damaged"
        for sign, start in self.signs.items():
            if (self.destination / sign).exists():
                assert {name for name in wanted if name.startswith(start)} <= arrived.keys()

    @property
    def is_done(self):
        return (
            files_in(self.source).items() <= files_in(self.destination).items()
            and self.blobcheck.report(self.destination, "--no-state").verdict == "clean"
        )

    def other_names_of(self, paths):
        """A staged copy, a draft and a cache's blob are better known by the files they are for."""
        files = [path for path in self.source.rglob("*") if path.is_file()]
        if any(path.parent.name == "work" or path.name.startswith(".draft-") for path in paths):
            return ["SHA256SUMS", *(file.name for file in files)]
        return [file.name for file in files if file.resolve() in paths]

    def assert_is_truthful(self, done):
        assert done.returncode == 1 or (done.returncode == 0 and self.is_done)
        assert "source is damaged" not in done.stdout

    def finish(self):
        done = self.blobcheck.run(*self.args)
        assert done.returncode == 0, done.stderr
        self.assert_nothing_is_lost()
        assert self.is_done and not [p for p in leftovers_in(self.directory) if p.is_file()]


class CopyOllama(CopyScene):
    def prepare(self):
        model = Store(self.source).add_model(size=300 * KIB)
        Store(self.destination).add_model("resident")
        # Each path, once it is there, promises all the files whose names start so.
        self.signs = {model.manifest.relative_to(self.source): ""}


class CopyCache(CopyScene):
    def prepare(self):
        self.signs = {Cache(self.source, sharded()).repo.name: ""}


class CopyRevision(CopyScene):
    def prepare(self):
        Cache(self.destination, {"config.json": b"{}"})
        snapshot = Cache(self.source, {"config.json": b"{}"}).add_revision(
            "v2", "b" * 40, sharded()
        )
        self.signs = {snapshot.relative_to(self.source): str(snapshot.relative_to(self.source))}


class CopyFiles(CopyScene):
    def prepare(self):
        make_directory(self.source / "set", sharded() | {"config.json": b"{}"})
        make_directory(self.source, {"m.gguf": gguf()})
        self.signs = {"set": "set/"}


COPY_SCENES = (CopyOllama, CopyCache, CopyRevision, CopyFiles)
