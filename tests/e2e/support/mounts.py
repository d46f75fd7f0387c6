"""A mount that lasts for a `with` block."""

import contextlib
import subprocess

import pytest


@contextlib.contextmanager
def mounted(path, *args):
    path.mkdir(exist_ok=True)
    done = subprocess.run(["mount", *args, path], capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"needs the right to mount: {done.stderr.strip()}")
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
