"""Builds stores in Ollama's layout."""

import json
from dataclasses import dataclass
from pathlib import Path

from support.files import KIB, digest_of, random_bytes

# A loopback host where nothing listens, so that no name in a test means the public registry.
HOST = "127.0.0.1:1"
# Ollama takes bytes 4 to 7 of any weights for a GGUF version, and may crash unless it refuses that.
NO_GGUF = b"data\x01\0\0\0"


@dataclass(frozen=True)
class Blob:
    path: Path
    data: bytes

    @property
    def digest(self):
        return digest_of(self.data)

    @property
    def name(self):
        """The path as a finding spells it."""
        return f"blobs/{self.path.name}"


@dataclass(frozen=True)
class Model:
    name: str
    manifest: Path
    config: Blob
    weights: Blob
    template: Blob


class Store:
    def __init__(self, path):
        self.path = path
        for directory in ("blobs", "manifests"):
            (path / directory).mkdir(parents=True, exist_ok=True)

    def __fspath__(self):
        return str(self.path)

    def add_blob(self, data):
        path = self.path / "blobs" / digest_of(data).replace(":", "-")
        path.write_bytes(data)
        return Blob(path, data)

    def add_model(self, name="tiny", *, tag="latest", host=HOST, size=64 * KIB, weights=None):
        """Adds HOST/test/NAME:TAG, with three blobs that no other name shares."""
        if weights is None:
            weights = (NO_GGUF + random_bytes(size, name))[:size]
        parts = {
            "config": self.add_blob(json.dumps({"model_family": name}).encode()),
            "model": self.add_blob(weights),
            "template": self.add_blob(f"{name}: {{{{ .Prompt }}}}".encode()),
        }
        config, *layers = (
            {
                "mediaType": f"application/vnd.ollama.image.{role}",
                "digest": blob.digest,
                "size": len(blob.data),
            }
            for role, blob in parts.items()
        )
        config["mediaType"] = "application/vnd.docker.container.image.v1+json"
        manifest = self.path / "manifests" / host / "test" / name / tag
        manifest.parent.mkdir(parents=True, exist_ok=True)
        manifest.write_text(json.dumps({"schemaVersion": 2, "config": config, "layers": layers}))
        return Model(f"{host}/test/{name}:{tag}", manifest, *parts.values())
