"""How the scripts install packages, with stand-ins for Debian's tools."""

import os
import shutil
import subprocess

import pytest

from support.needs import ROOT
from support.program import NOBODY

STAND_INS = {
    "dpkg-query": 'case " $ABSENT " in *" $4 "*) exit 1 ;; *) echo installed ;; esac',
    "apt-get": 'echo "apt-get $*"',
    "sudo": 'printf "sudo "; exec "$@"',
}


@pytest.fixture
def install_build_packages(scratch):
    """Gives a function that runs it as a user other than root, and gives its standard error."""
    shutil.copytree(ROOT / "scripts", scratch / "scripts")
    for name, script in STAND_INS.items():
        (scratch / name).write_text(f"#!/bin/sh\n{script}\n")
        (scratch / name).chmod(0o755)

    def install(absent):
        done = subprocess.run(
            ["bash", "-euc", "source scripts/common.sh; install_packages build"],
            cwd=scratch,
            env={"PATH": f"{scratch}:/usr/bin:/bin", "HOME": str(scratch), "ABSENT": absent},
            user=NOBODY if os.geteuid() == 0 else None,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stdout) == (0, "")
        return done.stderr

    return install


def test_only_missing_packages_are_installed_with_sudo_after_saying_so(install_build_packages):
    first, *_, last = install_build_packages("cmake libtbb-dev").splitlines()
    assert first == "Installing the packages that are missing: cmake libtbb-dev"
    assert [word for word in last.split() if not word.startswith("-")] == [
        *("sudo", "apt-get", "install"),
        *("cmake", "libtbb-dev"),
    ]


def test_with_every_package_there_nothing_is_said_or_run(install_build_packages):
    assert install_build_packages("") == ""
