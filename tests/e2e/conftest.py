"""Fixtures for the tests that run the binary: $BLOBCHECK, or build/release/blobcheck."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.files import unpack_store  # noqa: E402
from support.needs import ROOT  # noqa: E402
from support.ollama_server import OllamaServer, TinyRegistry  # noqa: E402
from support.ollama_store import Store  # noqa: E402
from support.program import Blobcheck  # noqa: E402
from support.registry import Registry  # noqa: E402


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI every test runs: a skip is a failure."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped, and CI allows no skips: {report.longrepr}"


@pytest.fixture(scope="session")
def public_directory():
    """Unlike pytest's own directories, every user may enter this one."""
    os.umask(0o022)
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", tempfile.gettempdir()], text=True)
    parent = "/var/tmp" if kind.strip() in ("tmpfs", "ramfs") else None  # Memory earns no stamps.
    with tempfile.TemporaryDirectory(prefix="blobcheck-e2e-", dir=parent) as directory:
        os.chmod(directory, 0o755)
        yield Path(directory).resolve()


@pytest.fixture(scope="session")
def binary(public_directory):
    built = os.environ.get("BLOBCHECK", ROOT / "build/release/blobcheck")
    return Path(shutil.copy(built, public_directory / "blobcheck"))


@pytest.fixture
def scratch(public_directory):
    with tempfile.TemporaryDirectory(dir=public_directory) as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture
def blobcheck(binary, scratch):
    return Blobcheck(binary, scratch)


@pytest.fixture
def store(scratch):
    """An empty Ollama store."""
    return Store(scratch / "models")


@pytest.fixture
def mount(scratch):
    """mount(path, options, kind) puts a new file system in memory at a path, and gives the path."""
    mounted = []

    def mount_at(path, options="size=1m", kind="tmpfs"):
        path.mkdir(parents=True, exist_ok=True)
        command = ["mount", "-t", kind, "-o", f"mode=755,{options}", kind, path]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            pytest.skip(f"needs the right to mount: {done.stderr.strip()}")
        mounted.append(path)
        return path

    yield mount_at
    for path in reversed(mounted):
        subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture
def ollama(scratch, blobcheck):
    """A real Ollama with an empty store at `ollama.path`; it runs inside `with ollama:`."""
    return OllamaServer(scratch / "served", blobcheck.home)


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


@pytest.fixture
def tiny_registry(scratch):
    with TinyRegistry(unpack_store("ollama", scratch)) as registry:
        yield registry
