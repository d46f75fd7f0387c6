"""Runs blobcheck as a user would, and reads what it prints."""

import json
import os
import signal
import subprocess

NOBODY = 65534
PATIENCE = 60  # Seconds after which a program counts as hung.
EXIT_STATUS = {"clean": 0, "damaged": 1, "incomplete": 3}


class Report:
    """A JSON report. Reading one asserts that the exit status fits its verdict."""

    def __init__(self, process):
        assert process.stdout, f"no report; exit status {process.returncode}: {process.stderr}"
        self.json = json.loads(process.stdout)
        self.stderr = process.stderr
        self.verdict = self.json["verdict"]
        self.findings = [finding for store in self.json["stores"] for finding in store["findings"]]
        assert process.returncode == EXIT_STATUS[self.verdict]

    @property
    def store(self):
        (only,) = self.json["stores"]
        return only

    @property
    def blobs(self):
        return self.store["blobs"]

    @property
    def faults(self):
        """The kinds of the findings that are more than notices, sorted."""
        return sorted(f["kind"] for f in self.findings if f["severity"] != "notice")

    @property
    def models(self):
        return {model["name"]: model["status"] for model in self.store["models"]}

    @property
    def commands(self):
        return [step["command"] for step in self.store.get("advice", [])]

    def finding(self, kind):
        matches = [finding for finding in self.findings if finding["kind"] == kind]
        assert len(matches) == 1, f"wanted one {kind} among {self.findings}"
        return matches[0]


class Blobcheck:
    """The binary, with a home, a state directory and an environment that are the test's own."""

    stop_signal = signal.SIGTERM

    def __init__(self, binary, scratch):
        self.binary = binary
        self.scratch = scratch
        self.home = scratch / "home"
        self.state = scratch / "state"
        self.home.mkdir()
        self.env = {
            "PATH": f"{binary.parent}:/usr/bin:/bin",
            "HOME": str(self.home),
            "BLOBCHECK_STATE_DIR": str(self.state),
            # Without it, a run with no STORE would find this machine's real store.
            "OLLAMA_MODELS": str(scratch / "no-default-store"),
            # Nothing listens there, so no test can reach a real hub.
            "HF_ENDPOINT": "http://127.0.0.1:9",
            "BLOBCHECK_CIVITAI_ENDPOINT": "http://127.0.0.1:9",
        }

    def start(self, *args, unprivileged=False, env=None, wrapper=(), **options):
        """Gives a Popen. In `env`, None unsets a variable. `wrapper` is a command to run under."""
        settings = {
            "cwd": self.scratch,
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "env": {k: v for k, v in (self.env | (env or {})).items() if v is not None},
        }
        if unprivileged and os.geteuid() == 0:
            settings |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        return subprocess.Popen([*wrapper, self.binary, *args], **(settings | options))

    def run(self, *args, **options):
        """Gives a CompletedProcess. Output that is not UTF-8 fails the test."""
        return finish(self.start(*args, **options))

    def report(self, *args, **options):
        return Report(self.run(*args, "--format", "json", **options))


def finish(process):
    with process:
        try:
            stdout, stderr = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode >= 0, f"killed by signal {-process.returncode}: {stderr}"
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
