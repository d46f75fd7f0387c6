"""The files of a release, which scripts/try-release names in the environment."""

import os
import subprocess
from pathlib import Path

from support.program import NOBODY

DIST = Path(os.environ["BLOBCHECK_DIST"])
TARGETS = os.environ["BLOBCHECK_TARGETS"].split()
PATTERNS = {
    "linux-x86_64": "blobcheck-*-linux-x86_64.tar.gz",
    "linux-aarch64": "blobcheck-*-linux-aarch64.tar.gz",
    "windows": "blobcheck-*-windows-x86_64.zip",
    "macos": "blobcheck-*-macos-arm64.tar.gz",
    "macos-x86_64": "blobcheck-*-macos-x86_64.tar.gz",
    "deb": "blobcheck_*.deb",
}


def archive_of(target):
    (archive,) = DIST.glob(PATTERNS[target])
    return archive


def unpack(target, directory):
    """As an ordinary user, into a new directory. Gives the archive's top directory."""
    user = NOBODY if os.geteuid() == 0 else None
    directory.mkdir()
    if user:
        os.chown(directory, user, user)
    command = {
        "deb": "dpkg-deb --fsys-tarfile - | tar -x",
        "windows": "cat >.zip && unzip -q .zip && rm .zip",
    }.get(target, "tar -xz")
    data = archive_of(target).read_bytes()
    subprocess.run(
        command, shell=True, input=data, cwd=directory, user=user, group=user, check=True
    )
    (top,) = directory.iterdir()
    return top
