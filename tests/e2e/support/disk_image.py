"""A real file system in a file, whose power can be cut and whose bytes can decay."""

import contextlib
import os
import subprocess
import time

import pytest

from support.files import MIB, write_at
from support.needs import tool

FILE_SYSTEMS = ("ext4", "xfs")


class DiskImage:
    """Is mounted at `path` while it is entered. Unmounting frees the loop device too."""

    def __init__(self, directory, kind):
        self.kind = kind
        self.file = directory / f"{kind}.img"
        self.path = directory / kind
        self._xfs_io = tool("xfs_io")  # Its shutdown serves ext4 as well.

    def __enter__(self):
        self.path.mkdir()
        self.file.touch()
        os.truncate(self.file, 320 * MIB)  # XFS refuses less than 300.
        options = ["-b", "4096"] if self.kind == "ext4" else ["-m", "reflink=1"]
        subprocess.run([tool(f"mkfs.{self.kind}"), "-q", *options, self.file], check=True)
        if refusal := self._mount():
            pytest.skip(f"needs the right to mount {self.kind} on a loop device: {refusal}")
        return self

    def __exit__(self, *_):
        # After a cut it cannot even be asked whether it is mounted.
        subprocess.run(["umount", "--lazy", self.path], capture_output=True)

    def _mount(self):
        command = ["mount", "-t", self.kind, "-o", "loop", self.file, self.path]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode and done.stderr.strip()

    def sync(self):
        subprocess.run(["sync", "--file-system", self.path], check=True)

    def cut_power(self, *, journal_is_saved=True):
        """Loses the data that was not synced, and the unsynced names too unless they are saved."""
        assert self.path.is_mount(), "this would shut down the file system that holds the image"
        shutdown = "shutdown -f" if journal_is_saved else "shutdown"
        subprocess.run([self._xfs_io, "-x", "-c", shutdown, self.path], check=True)
        self._unmount()
        assert not self._mount()

    @contextlib.contextmanager
    def unplugged(self):
        self._unmount()
        yield
        assert not self._mount()

    def _unmount(self):
        # Anything on the machine that looks at a mount makes it busy for a moment.
        for _ in range(100):
            done = subprocess.run(["umount", self.path], capture_output=True, text=True)
            if done.returncode == 0:
                return
            time.sleep(0.1)
        pytest.fail(done.stderr)

    def decay(self, block):
        """Inverts a byte of this block on the disk, and the file system does not hear of it."""
        self.sync()
        found = []
        with open(self.file, "rb") as image:
            while chunk := image.read(MIB):
                if (at := chunk.find(block)) >= 0:
                    found.append(image.tell() - len(chunk) + at)
        (offset,) = found
        write_at(self.file, offset, bytes([block[0] ^ 0xFF]))
