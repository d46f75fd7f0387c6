"""Each command that writes in a store, with a store for it to work on and what must hold after.

A scene is laid again before each try. However that ends, `assert_nothing_is_lost` must pass, and
`finish` must then get the work done by running the command once more.
"""

import io
import json
import shutil
import tempfile
from urllib.parse import unquote

from support.copy_scenes import COPY_SCENES
from support.files import KIB, MIB, invert_byte, random_bytes, write_at
from support.ollama_store import Blob, Store
from support.program import Report


class Manifest(Blob):
    @property
    def name(self):
        return "/".join(self.path.parts[-5:])


class Scene:
    """An intact model, and one with a hole in its weights."""

    SIZE = 300 * KIB

    def __init__(self, blobcheck, directory, registry):
        self.blobcheck = blobcheck
        self.directory = directory / "scene"
        self.registry = registry

    def lay(self):
        shutil.rmtree(self.directory, ignore_errors=True)
        self.store = Store(self.directory / "models")
        self.store.add_model("intact")
        model = self.store.add_model("victim", host=self.registry.host, size=self.SIZE)
        self.blob = self.registry.publish(model).weights
        self.bystanders = {
            path: path.read_bytes()
            for path in self.store.path.rglob("*")
            if path.is_file() and path != self.blob.path
        }
        write_at(self.blob.path, 128 * KIB, bytes(16 * KIB))
        self.damaged = self.blob.path.read_bytes()
        self.options = ["--state-dir", self.directory / "state", "--format", "json"]
        self.prepare()

    def prepare(self):
        pass

    @property
    def held(self):
        return sorted(self.store.path.glob(".blobcheck/quarantine/*.blob"))

    @property
    def in_place(self):
        return self.blob.path.read_bytes() if self.blob.path.exists() else None

    def assert_bystanders_are_whole(self):
        for path, data in self.bystanders.items():
            assert path.read_bytes() == data, path

    def assert_nothing_is_lost(self):
        self.assert_bystanders_are_whole()
        assert self.in_place in self.allowed_in_place()
        assert self.in_place == self.damaged or self.held
        for path in self.held:
            assert path.read_bytes() == self.damaged
            record = json.loads(path.with_suffix(".json").read_text())
            assert unquote(record["path"]) == self.blob.name

    def allowed_in_place(self):
        return (self.damaged, None)

    def assert_is_truthful(self, done):
        """No false pass, no false alarm, and no false word of what was moved or repaired."""
        report = Report(done)
        assert report.verdict != "clean" or self.in_place == self.blob.data
        for finding in report.findings:
            assert finding["severity"] != "damage" or finding["path"] == self.blob.name
            if "quarantined_to" in finding:
                assert self.store.path / finding["quarantined_to"] in self.held
            assert not finding.get("repaired") or self.in_place == self.blob.data
            assert "not moved" not in finding.get("action", "") or self.in_place is not None

    def finish(self):
        self.assert_is_truthful(self.blobcheck.run(*self.args))
        self.assert_nothing_is_lost()
        assert self.is_done

    def other_names_of(self, _paths):
        return []


class Quarantine(Scene):
    def prepare(self):
        self.args = ["check", self.store.path, "--quarantine", *self.options]

    @property
    def is_done(self):
        return self.in_place is None


class Restore(Scene):
    def prepare(self):
        self.blobcheck.run(self.store.path, "--quarantine", *self.options)
        assert self.in_place is None
        self.args = ["quarantine", "restore", self.store.path]

    @property
    def is_done(self):
        return self.in_place == self.damaged and not self.held

    def assert_is_truthful(self, done):
        assert done.returncode in (0, 1)
        assert done.returncode == 1 or self.is_done


class RepairFromRegistry(Scene):
    def prepare(self):
        self.args = ["repair", self.store.path, "--insecure", *self.options]

    def allowed_in_place(self):
        return (self.damaged, self.blob.data)

    @property
    def is_done(self):
        return self.in_place == self.blob.data


class RepairFromBackup(RepairFromRegistry):
    def prepare(self):
        backup = self.directory / "backup/weights.gguf"
        backup.parent.mkdir()
        backup.write_bytes(self.blob.data)
        self.bystanders[backup] = self.blob.data
        self.args = ["repair", self.store.path, "--offline", "--from", backup.parent, *self.options]


class RepairAfterQuarantine(RepairFromRegistry):
    """The copy in quarantine is patched first, in vain, since its damage is more than its hole."""

    def prepare(self):
        invert_byte(self.blob.path)
        self.damaged = self.in_place
        self.blobcheck.run(self.store.path, "--quarantine", *self.options)
        super().prepare()

    def allowed_in_place(self):
        return (None, self.blob.data)


class RepairInPlace(RepairFromBackup):
    """Its damage is no hole, so that there are bytes to keep."""

    def prepare(self):
        write_at(self.blob.path, 128 * KIB, random_bytes(16 * KIB))
        invert_byte(self.blob.path, 200 * KIB)
        self.damaged = self.in_place
        super().prepare()
        self.args.append("--in-place")

    def assert_nothing_is_lost(self):
        self.assert_bystanders_are_whole()
        now = self.in_place
        undone = bytearray(now)
        for path in self.held:
            kept = io.BytesIO(path.read_bytes())
            record = json.loads(path.with_suffix(".json").read_text())
            whole = {"saved": [(0, len(now))]}  # It is copied if its links cannot be counted.
            for offset, length in record.get("overwritten", whole)["saved"]:
                old = kept.read(length)
                if old == self.damaged[offset : offset + length]:
                    undone[offset : offset + length] = old
        assert undone == self.damaged
        for at in range(0, len(now), 512):
            assert now[at : at + 512] in (
                self.damaged[at : at + 512],
                self.blob.data[at : at + 512],
            )


class RestoreManifest(Scene):
    def prepare(self):
        self.blob.path.write_bytes(self.blob.data)
        self.blobcheck.run("protect", self.store.path, *self.options)
        (manifest,) = self.store.path.glob("manifests/*/test/victim/latest")
        self.bystanders[self.blob.path] = self.blob.data
        self.blob = Manifest(manifest, self.bystanders.pop(manifest))
        invert_byte(manifest)
        self.damaged = self.in_place
        self.args = ["repair", self.store.path, "--offline", *self.options]

    @property
    def held(self):
        """Without the blobs that are kept from the sweep if another manifest is misread."""
        return [path for path in super().held if path.read_bytes() not in self.bystanders.values()]

    allowed_in_place = RepairFromRegistry.allowed_in_place
    is_done = RepairFromRegistry.is_done


class Protect(Scene):
    """Has parity to raise, a manifest's copy to renew and a model to add."""

    SIZE = MIB + 300 * KIB

    def prepare(self):
        self.blob.path.write_bytes(self.blob.data)
        self.blobcheck.run("protect", self.store.path, *self.options)
        self.store.add_model("intact", size=KIB)
        self.store.add_model("new")
        self.bystanders = {
            path: path.read_bytes() for path in self.store.path.glob("[bm]*/**/*") if path.is_file()
        }
        self.args = ["protect", self.store.path, "--parity", "5", *self.options]

    def assert_nothing_is_lost(self):
        self.assert_bystanders_are_whole()
        assert self.repairs([self.blob.path])

    def repairs(self, paths):
        """Tries it on a copy of the store."""
        with tempfile.TemporaryDirectory(dir=self.directory) as directory:
            shutil.copytree(self.store.path, directory, dirs_exist_ok=True)
            for path in paths:
                invert_byte(directory / path.relative_to(self.store.path))
            return (
                self.blobcheck.run("repair", directory, "--offline", "--no-state").returncode == 0
            )

    @property
    def is_done(self):
        (parity,) = self.store.path.glob(".blobcheck/protection/*.parity")
        return parity.stat().st_size > self.SIZE / 20 and self.repairs(self.bystanders)

    def assert_is_truthful(self, done):
        assert done.returncode in (0, 3)
        assert done.returncode == 3 or self.is_done


SCENES = (
    Quarantine,
    Restore,
    RepairFromBackup,
    RepairFromRegistry,
    RepairAfterQuarantine,
    RepairInPlace,
    RestoreManifest,
    Protect,
    *COPY_SCENES,
)
