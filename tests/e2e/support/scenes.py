"""Each command that writes in a store, with a store for it to work on and what must hold after.

A scene is laid again before each try. However that ends, `assert_nothing_is_lost` must pass, and
`finish` must then get the work done by running the command once more.
"""

import json
import shutil

from support.files import KIB, invert_byte, write_at
from support.ollama_store import Store
from support.program import Report


class Scene:
    """A sound model, and one with a hole in its weights."""

    def __init__(self, blobcheck, folder, registry):
        self.blobcheck = blobcheck
        self.folder = folder / "scene"
        self.registry = registry

    def lay(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.store = Store(self.folder / "models")
        self.store.add_model("sound")
        model = self.store.add_model("hurt", host=self.registry.host, size=300 * KIB)
        self.blob = self.registry.publish(model).weights
        self.bystanders = {
            path: path.read_bytes()
            for path in self.store.path.rglob("*")
            if path.is_file() and path != self.blob.path
        }
        write_at(self.blob.path, 128 * KIB, bytes(16 * KIB))
        self.damaged = self.blob.path.read_bytes()
        self.options = ["--state-dir", self.folder / "state", "--format", "json"]
        self.prepare()

    def prepare(self):
        pass

    @property
    def held(self):
        return sorted(self.store.path.glob(".blobcheck/quarantine/*.blob"))

    @property
    def in_place(self):
        return self.blob.path.read_bytes() if self.blob.path.exists() else None

    def assert_nothing_is_lost(self):
        for path, data in self.bystanders.items():
            assert path.read_bytes() == data, path
        assert self.in_place in self.allowed_in_place()
        assert self.in_place == self.damaged or self.held
        for path in self.held:
            assert path.read_bytes() == self.damaged
            assert json.loads(path.with_suffix(".json").read_text())["path"] == self.blob.name

    def allowed_in_place(self):
        return (self.damaged, None)

    def assert_is_truthful(self, done):
        """No false pass, no false alarm, and no false word of what was moved or mended."""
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
        backup = self.folder / "backup/weights.gguf"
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


SCENES = (Quarantine, Restore, RepairFromBackup, RepairFromRegistry, RepairAfterQuarantine)
