"""Makes, damages and compares files."""

import contextlib
import errno
import hashlib
import os
import random
import subprocess

import pytest

from support.needs import ROOT

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB


def digest_of(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def random_bytes(size, seed=0):
    return random.Random(seed).randbytes(size)


def write_at(path, offset, data):
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), data, offset)


def zero(path):
    """Leaves what a power cut does: the name, the size and no data."""
    write_at(path, 0, bytes(path.stat().st_size))


def invert_byte(path, offset=0):
    write_at(path, offset, bytes([path.read_bytes()[offset] ^ 0xFF]))


@contextlib.contextmanager
def unnoticed(path):
    """What is done to the file meanwhile leaves its mtime, as the damage of a failing disk does."""
    before = path.stat()
    yield path
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def decay(path, offset=0):
    with unnoticed(path):
        invert_byte(path, offset)


def fill_disk(directory):
    """Takes all the room of a small file system, and gives the file that holds it."""
    filler = directory / "filler"
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        filler.write_bytes(bytes(64 * MIB))
    return filler


def contents_of(directory):
    """Maps each path below a directory to something that differs if what is there does."""

    def describe(path):
        if path.is_symlink():
            return f"link to {path.readlink()}"
        return digest_of(path.read_bytes()) if path.is_file() else "no content"

    return {str(path.relative_to(directory)): describe(path) for path in directory.rglob("*")}


def give_to(user, directory):
    subprocess.run(["chown", "-hR", f"{user}:{user}", directory], check=True)


def unpack_store(name, directory):
    """Unpacks a store of tests/fixtures/stores, which its real owner wrote, and gives its path."""
    archive = ROOT / "tests/fixtures/stores" / f"{name}.tar.gz"
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", directory], check=True)
    return directory / name
