"""The shipped command lines, run as systemd, cron and a container runtime would run them."""

import json
import re
import shlex
import signal
import subprocess
import time

import pytest

from support.files import MIB, give_to, invert_byte, zero
from support.needs import ROOT, needs_root
from support.ollama_store import Store
from support.program import NOBODY, finish

DROP_IN = ROOT / "packaging/systemd/ollama.service.d/blobcheck.conf"
AUDIT = ROOT / "packaging/systemd/blobcheck-audit.service"
EXAMPLES = ROOT / "packaging/examples"


def setting(unit, key):
    (value,) = re.findall(rf"^{key}=(.*)", unit.read_text().replace("\\\n", " "), re.M)
    return value


@pytest.fixture
def run_as_owner(blobcheck, scratch):
    """Runs a command as an unprivileged user, with no variable that names a state directory."""

    def run(command, **env):
        env = {"PATH": blobcheck.env["PATH"], "HOME": blobcheck.home} | env
        owner = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        return subprocess.run(command, env=env, cwd="/", capture_output=True, text=True, **owner)

    return run


@pytest.fixture
def run_unit(run_as_owner, scratch):
    def run(unit, key, store, options=""):
        for name in setting(unit, "StateDirectory").split():
            (scratch / name).mkdir(exist_ok=True)
            give_to(NOBODY, scratch / name)
        line = setting(unit, key).removeprefix("-").replace("%S", str(scratch))
        line = line.replace("%t", str(scratch)).replace("$$", "$")
        line = line.replace("$BLOBCHECK_AUDIT_OPTIONS", options)
        words = shlex.split(line.replace("$BLOBCHECK_STORES", ""))
        return run_as_owner(words, OLLAMA_MODELS=store)

    return run


@needs_root
def test_after_the_hook_a_real_ollama_starts_and_pulls_a_zeroed_model_back(
    run_unit, ollama, tiny_registry
):
    digest = json.loads(tiny_registry.manifest)["layers"][0]["digest"]
    weights = ollama.path / "blobs" / digest.replace(":", "-")
    with ollama:
        ollama.pull(tiny_registry.model)
    intact = weights.read_bytes()
    zero(weights)
    give_to(NOBODY, ollama.path)

    assert run_unit(DROP_IN, "ExecStartPre", ollama.path).returncode == 0
    assert not weights.exists()
    with ollama:
        ollama.pull(tiny_registry.model)
    assert weights.read_bytes() == intact


@needs_root
def test_the_hook_knows_what_the_audit_verified_and_moves_what_it_found(run_unit, store, scratch):
    intact, broken = (store.add_model(name, size=2 * MIB).weights for name in "ab")
    invert_byte(broken.path)
    give_to(NOBODY, store.path)
    time.sleep(2.1)  # A younger file earns no stamp.

    audit = run_unit(AUDIT, "ExecStart", store.path)
    assert (audit.returncode, audit.stderr) == (1, "")
    assert broken.path.exists()
    hook = run_unit(DROP_IN, "ExecStartPre", store.path)
    assert "1 unchanged" in hook.stdout
    assert (intact.path.exists(), broken.path.exists()) == (True, False)


@needs_root
def test_a_clean_audit_is_silent_and_leaves_reports_that_others_can_read(run_unit, store, scratch):
    store.add_model()
    audit = run_unit(AUDIT, "ExecStart", store.path, "--rate-limit 200M")
    assert (audit.returncode, audit.stdout, audit.stderr) == (0, "", "")
    modes = {p.name: p.stat().st_mode & 0o777 for p in (scratch / "blobcheck-reports").iterdir()}
    assert modes == {"audit.json": 0o644, "audit.html": 0o644, "blobcheck.prom": 0o644}


@needs_root
def test_an_audit_that_finds_no_store_fails(run_unit, scratch):
    assert run_unit(AUDIT, "ExecStart", scratch / "absent").returncode == 3


@needs_root
def test_the_cron_line_prints_only_when_there_is_damage(run_as_owner, store, scratch):
    model = store.add_model()
    line = (EXAMPLES / "blobcheck.cron").read_text().splitlines()[-1].split(maxsplit=6)[6]
    command = ["sh", "-c", line.replace("/var/lib", str(scratch))]
    give_to(NOBODY, scratch)
    clean = run_as_owner(command, OLLAMA_MODELS=store.path)
    assert (clean.returncode, clean.stdout, clean.stderr) == (0, "", "")
    zero(model.weights.path)
    assert model.name in run_as_owner(command, OLLAMA_MODELS=store.path).stdout


def start_wrapper(env, *server):
    command = [EXAMPLES / "container/entrypoint", *server]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)


def test_the_wrapper_moves_damage_aside_and_then_becomes_the_server(blobcheck):
    store = Store(blobcheck.home / ".ollama/models")
    weights = store.add_model().weights.path
    zero(weights)
    env = blobcheck.env | {"OLLAMA_MODELS": store.path}
    server = ["sh", "-c", 'test -e "$1" || echo "$$ $0"; exit 7', "two words", weights]
    wrapper = start_wrapper(env, *server)
    done = finish(wrapper)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (7, f"{wrapper.pid} two words")


def test_the_wrapper_starts_the_server_when_there_is_no_store_yet(blobcheck):
    assert finish(start_wrapper(blobcheck.env, "echo", "serving")).stdout.endswith("serving\n")


def test_a_wrapper_that_is_stopped_during_the_check_ends_it_and_starts_no_server(scratch):
    endless = scratch / "blobcheck"
    endless.write_text("#!/bin/sh\necho checking; exec sleep 100\n")
    endless.chmod(0o755)
    wrapper = start_wrapper({"PATH": f"{scratch}:/usr/bin:/bin"}, "echo", "serving")
    assert wrapper.stdout.readline() == "checking\n"
    wrapper.send_signal(signal.SIGTERM)
    done = finish(wrapper)
    assert (done.returncode, done.stdout) == (143, "")
