"""What the generators of valid stores share."""

import hashlib
import json
import random
from dataclasses import dataclass, field
from pathlib import Path

from support.files import KIB


def hex_of(data, algorithm="sha256"):
    if algorithm == "git":
        return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    return hashlib.new(algorithm, data).hexdigest()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


class Dice(random.Random):
    def some(self, most=3):
        return range(self.randint(1, most))

    def maybe(self):
        return self.random() < 0.5

    def hex(self, digits=64):
        return self.randbytes(digits // 2).hex()

    def content(self):
        """Never the same twice. Sizes lie at the edges of hash blocks, and zeros are common."""
        size = self.choice([0, 1, 47, 48, 56, 103, 104, 120, 4 * KIB, 70 * KIB])
        return self.randbytes(8) + (bytes(size) if self.maybe() else self.randbytes(size))

    def contents(self):
        """At least two; now and then also an empty one, and one that is all zeros."""
        usual = [self.content() for _ in range(self.randint(2, 4))]
        return usual + [odd for odd in (b"", bytes(8 * KIB)) if self.random() < 0.3]

    def json(self, value):
        return json.dumps(value, indent=self.choice([None, 2]), sort_keys=self.maybe()).encode()


@dataclass
class MadeStore:
    path: Path
    kind: str
    is_frozen: bool = False
    options: tuple = ()  # What every command needs to be told.
    blobs: dict = field(default_factory=dict)  # From the file that holds the bytes, to them.
    manifests: set = field(default_factory=set)

    @property
    def args(self):
        return (self.path, *self.options)

    @property
    def victim(self):
        """The largest blob that is no manifest, and that zeros would damage."""
        plain = [p for p, data in self.blobs.items() if p not in self.manifests and any(data)]
        return max(plain, key=lambda path: len(self.blobs[path]))

    def name_of(self, path):
        return str(path.relative_to(self.path))

    def add_file(self, name, data=b"not a blob"):
        return write(self.path / name, data)

    def add_blob(self, name, data, is_manifest=False):
        path = self.add_file(name, data)
        self.blobs[path] = data
        if is_manifest:
            self.manifests.add(path)
        return path
