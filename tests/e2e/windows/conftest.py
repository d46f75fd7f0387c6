"""`windows` is the Windows program under Wine, and `blobcheck` still the Linux one."""

import shutil

import pytest

from support.needs import ROOT
from support.wine import UnderWine

MADE_IN_THE_PROFILE = (
    ".ollama",
    ".cache",
    ".lmstudio",
    "AppData/Local/blobcheck",
    "AppData/Roaming/blobcheck",
    "AppData/Local/Ollama",
)


@pytest.fixture(scope="session")
def windows_binary(public_directory):
    (public_directory / "windows").mkdir()
    shutil.copy(ROOT / "build/windows/blobcheck.exe", public_directory / "windows")
    return public_directory / "windows/blobcheck.exe"


@pytest.fixture
def windows(windows_binary, scratch):
    program = UnderWine(windows_binary, scratch)
    yield program
    for name in MADE_IN_THE_PROFILE:
        shutil.rmtree(program.profile / name, ignore_errors=True)
