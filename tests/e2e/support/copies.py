"""Runs `copy`, and makes the disks that it goes to."""

import os
import subprocess

from support.files import MIB, contents_of
from support.mounts import mounted
from support.needs import tool


def copy(blobcheck, *args, status=0, **options):
    done = blobcheck.run("copy", *args, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def files_in(directory):
    """As `contents_of`, without directories and what is hidden."""
    return {
        name: content
        for name, content in contents_of(directory).items()
        if content != "no content" and not any(part[0] == "." for part in name.split("/"))
    }


def leftovers_in(directory):
    return [*directory.glob("**/.blobcheck/work/*"), *directory.glob("**/.blobcheck-probe-*")]


def portable_disk(path, kind="exfat", size=64 * MIB):
    """Mounts a new image of exFAT, of NTFS as Windows has it, or of ext2 with a low size limit."""
    image = path.with_suffix(".img")
    image.touch()
    os.truncate(image, size)
    options = {"exfat": [], "ntfs": ["-F", "-Q"], "ext2": ["-b", "1024"]}[kind]
    subprocess.run([tool(f"mkfs.{kind}"), *options, image], check=True, capture_output=True)
    command = {
        "exfat": ["-t", "exfat-fuse", "-o", "loop"],
        "ntfs": ["-t", "ntfs-3g", "-o", "loop,windows_names"],
        "ext2": ["-o", "loop"],
    }[kind]
    return mounted(path, *command, image)
