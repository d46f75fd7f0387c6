"""The shipped launchd jobs, started as launchd would start them."""

import plistlib
import subprocess

import pytest

from support.files import zero
from support.needs import ROOT
from support.ollama_store import Store
from support.program import finish
from support.watch import wait_until

JOBS = ROOT / "packaging/launchd"


def job_named(name):
    return plistlib.loads((JOBS / f"local.blobcheck.{name}.plist").read_bytes())


@pytest.fixture
def logs(blobcheck):
    directory = blobcheck.home / "Library/Logs"
    directory.mkdir(parents=True)
    return directory


@pytest.fixture
def model(blobcheck):
    return Store(blobcheck.home / ".ollama/models").add_model()


def start(blobcheck, name):
    job = job_named(name)
    env = job["EnvironmentVariables"] | {"HOME": blobcheck.home}
    env["PATH"] = f"{blobcheck.binary.parent}:{env['PATH']}"
    # Without it, the job would also find this machine's real store.
    env["OLLAMA_MODELS"] = blobcheck.home / ".ollama/models"
    return subprocess.Popen(job["ProgramArguments"], env=env, cwd="/", stdin=subprocess.DEVNULL)


def test_each_jobs_file_is_named_for_its_label():
    labels = {f"{job_named(name)['Label']}.plist" for name in ("audit", "watch")}
    assert labels == {path.name for path in JOBS.iterdir()}


def test_the_audit_logs_nothing_until_a_blob_is_damaged(blobcheck, logs, model):
    assert finish(start(blobcheck, "audit")).returncode == 0
    assert (logs / "blobcheck-audit.log").read_text() == ""
    zero(model.weights.path)
    assert finish(start(blobcheck, "audit")).returncode == 1
    for told in ("blobcheck-audit.log", "blobcheck-audit.html"):
        assert model.weights.path.name[:19] in (logs / told).read_text()


def test_the_watch_repairs_a_blob_and_stops_with_a_status_that_is_not_restarted(
    blobcheck, logs, model
):
    intact = model.weights.path.read_bytes()
    model.weights.path.with_name("copy").write_bytes(intact)
    zero(model.weights.path)
    watch = start(blobcheck, "watch")
    try:
        wait_until(lambda: model.weights.path.read_bytes() == intact)
        wait_until((logs / "blobcheck-watch.html").exists)
    finally:
        watch.terminate()
    assert finish(watch).returncode == 0
    assert job_named("watch")["KeepAlive"] == {"SuccessfulExit": False}
