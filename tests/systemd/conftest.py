"""Fixtures for the tests that scripts/try-systemd runs. Each test has a machine of its own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("container", "manual", "ollama_service", "support")

from container import Container  # noqa: E402
from ollama_service import OllamaService  # noqa: E402
from support.files import unpack_store  # noqa: E402
from support.needs import tool  # noqa: E402
from support.ollama_server import TinyRegistry  # noqa: E402


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """No test may be skipped, and one that fails shows the machine's log."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"could not run: {report.longrepr}"
    if report.failed and (machine := item.funcargs.get("machine")):
        log = machine.attempt("journalctl -b -n 60 -u ollama -u 'blobcheck-*'").stdout
        report.sections.append(("journal", log))
    if report.failed and (machine := item.funcargs.get("desktop_machine")):
        report.sections.append(("journal", machine.attempt("journalctl -b -n 60").stdout))


def given_directory(variable):
    assert variable in os.environ, "run these tests with scripts/try-systemd"
    return Path(os.environ[variable])


def copy_machine(source, target):
    """Nothing changes a file of /usr in place, so links to those do, and are far quicker."""
    target.mkdir()
    subprocess.run(["cp", "-al", source / "usr", target], check=True)
    rest = [path for path in source.iterdir() if path.name != "usr"]
    subprocess.run(["cp", "-a", *rest, target], check=True)


@pytest.fixture(scope="session")
def scratch():
    os.umask(0o022)
    return given_directory("BLOBCHECK_SYSTEMD_SCRATCH")


def new_machine(root, file_for_opt):
    machine = Container(root)
    copy_machine(given_directory("BLOBCHECK_SYSTEMD_ROOT"), root)
    machine.write("/etc/hosts", "127.0.0.1 localhost machine\n")
    machine.write("/etc/hostname", "machine\n")
    shutil.copy(file_for_opt, machine.path("/opt"))
    for timer in ("apt-daily", "apt-daily-upgrade"):  # They would take apt's lock.
        machine.path(f"/etc/systemd/system/{timer}.timer").symlink_to("/dev/null")
    return machine


@pytest.fixture
def desktop_machine(scratch):
    """A running machine with session buses, which has only the archive, in /opt."""
    machine = new_machine(scratch / "desktop", scratch / "blobcheck.tar.gz")
    packages = " ".join((scratch / "desktop.txt").read_text().split())
    try:
        machine.boot()
        quickly = "-o Dpkg::Options::=--force-unsafe-io"
        machine.run(f"apt-get install -y --no-install-recommends {quickly} {packages}")
        yield machine
    finally:
        machine.halt()
        shutil.rmtree(machine.root)


@pytest.fixture(scope="session")
def installed(scratch):
    """A machine, halted, on which the .deb was installed with all that it recommends."""
    first = new_machine(scratch / "installed", scratch / "blobcheck.deb")
    try:
        first.boot()
        first.run("apt-get install -y --install-recommends /opt/blobcheck.deb")
        first.run("apt-get clean; rm -r /var/lib/apt/lists/* /var/log/journal")
    finally:
        first.halt()
    return first


@pytest.fixture
def machine(installed, scratch):
    """A running copy of that machine, which has no Ollama."""
    programs = Path(tool("ollama")).resolve().parents[1]
    copy = Container(scratch / "machine", [f"{programs}:/opt/ollama"])
    copy_machine(installed.root, copy.root)
    try:
        copy.boot()
        yield copy
    finally:
        copy.halt()
        shutil.rmtree(copy.root)


@pytest.fixture(scope="session")
def registry(scratch):
    with TinyRegistry(unpack_store("ollama", scratch)) as running:
        yield running


@pytest.fixture
def ollama(machine, registry):
    """Ollama runs on the machine, and has pulled nothing."""
    service = OllamaService(machine, registry)
    service.install()
    return service
