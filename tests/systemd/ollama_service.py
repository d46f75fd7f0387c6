"""A real Ollama in the container, set up as its install script does it."""

import json
import shutil
from pathlib import Path

from container import wait_until
from support.ollama_server import OllamaServer

STORE = "/usr/share/ollama/.ollama/models"
UNIT = """[Unit]
Description=Ollama Service
After=network-online.target

[Service]
ExecStart=/opt/ollama/bin/ollama serve
User=ollama
Group=ollama
Restart=always
RestartSec=1
Environment={variables}

[Install]
WantedBy=default.target
"""


class OllamaService(OllamaServer):
    def __init__(self, machine, registry):
        super().__init__(STORE, "/usr/share/ollama")
        self.machine = machine
        self.registry = registry
        self.model = registry.model
        self.digest = json.loads(registry.manifest)["layers"][0]["digest"]

    def install(self):
        variables = [f"{k}={v}" for k, v in self.env.items() if k not in ("HOME", "OLLAMA_MODELS")]
        unit = UNIT.format(variables=" ".join(variables))
        self.machine.write("/etc/systemd/system/ollama.service", unit)
        self.machine.run("useradd -r -s /bin/false -U -m -d /usr/share/ollama ollama")
        self.machine.run("systemctl enable --now ollama")
        self.wait_until_up()

    @property
    def pid(self):
        return int(self.machine.show("ollama", "MainPID"))

    @property
    def proc(self):
        return self.machine.proc

    def wait_until_up(self):
        wait_until(self._answers, "Ollama answers")

    def restart(self):
        self.machine.run("systemctl restart ollama")
        self.wait_until_up()

    def move_to(self, store):
        """Leaves the old store as it is. The server must have been told of the new one."""
        self.machine.run(f"install -d -o ollama -g ollama '{store}'")
        self.path = store
        self.restart()

    def add_model(self):
        """Leaves what a pull does, which takes Ollama a second for each blob."""
        store, manifest = self.machine.path(self.path), json.loads(self.registry.manifest)
        for layer in [manifest["config"], *manifest["layers"]]:
            name = layer["digest"].replace(":", "-")
            shutil.copy(self.registry.source / "blobs" / name, store / "blobs")
        tag = Path(self.path, "manifests", *self.model.rsplit(":", 1))
        self.machine.write(tag, self.registry.manifest.decode())
        self.machine.run(f"chown -R ollama: '{self.path}'")

    @property
    def weights(self):
        return self.machine.path(Path(self.path, "blobs", self.digest.replace(":", "-")))

    def answer(self):
        """The model is unloaded afterwards, so the next answer comes from its file again."""
        self.wait_until_up()
        text = self.generate(self.model)
        self.wait_until_unloaded()
        return text
