"""A running `blobcheck watch`, and what it logs."""

import json
import re
import subprocess
import threading
import time
from pathlib import Path

from support.files import digest_of
from support.ollama_store import Blob
from support.program import PATIENCE

QUIET = 2.5  # Seconds, after which a watch has acted on a file that stands still.


def wait_until(condition, describe=lambda: ""):
    end = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < end, f"waited in vain: {describe()}"
        time.sleep(0.01)
    return result


class Watch:
    """Is ready once it is entered. Leaving it asserts that a signal ends it with status 0."""

    def __init__(self, blobcheck, *args, **options):
        self.process = blobcheck.start("watch", *args, "--format", "json", **options)
        self._stop_signal = blobcheck.stop_signal
        self.events, self.messages, self._taken = [], [], set()
        self._readers = [
            threading.Thread(
                target=lambda: self.events.extend(map(json.loads, self.process.stdout))
            ),
            threading.Thread(target=lambda: self.messages.extend(self.process.stderr)),
        ]

    def __enter__(self):
        for reader in self._readers:
            reader.start()
        try:
            self.wait_for("ready")
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        self.process.send_signal(self._stop_signal)
        try:
            assert self.process.wait(PATIENCE) == 0 or failure, self.messages
        finally:
            self.process.kill()
            for reader in self._readers:
                reader.join()

    def logged(self, event, path=None):
        """`path` is that of a file, on this machine."""

        def fits(seen):
            return path is None or Path(seen.get("store", ""), seen.get("path", "")) == path

        return [seen for seen in list(self.events) if seen["event"] == event and fits(seen)]

    def wait_for(self, event, path=None):
        """The first such event that no earlier call has taken."""

        def untaken():
            assert self.process.poll() is None, self.messages
            return next((e for e in self.logged(event, path) if id(e) not in self._taken), None)

        seen = wait_until(untaken, lambda: f"{event} {path}: {self.events[-5:]} {self.messages}")
        self._taken.add(id(seen))
        return seen

    def messages_with(self, words):
        return [line for line in list(self.messages) if words in line]

    def wait_for_message(self, words):
        return wait_until(lambda: self.messages_with(words), lambda: self.messages)[0]

    def figure(self, file, name):
        text = Path(f"/proc/{self.process.pid}/{file}").read_text()
        return re.search(rf"^{name}:\s*(\w+)", text, re.M)[1]


def arrive(store, data, written=None):
    """As a pull does it: under another name, and with no sync."""
    blob = Blob(store.path / "blobs" / digest_of(data).replace(":", "-"), data)
    partial = Path(f"{blob.path}-partial")
    partial.write_bytes(data if written is None else written)
    partial.rename(blob.path)
    return blob


def start_load(path, wrapper=()):
    return subprocess.Popen([*wrapper, "cat", path], stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def end_load(process):
    """What the process read, or None if its open was refused."""
    data, complaint = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0 or b"not permitted" in complaint, complaint
    return data if process.returncode == 0 else None


def load(path, wrapper=()):
    return end_load(start_load(path, wrapper))
