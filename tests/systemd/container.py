"""A running systemd, in a container that shares the loopback of this process."""

import json
import subprocess
import time
from pathlib import Path

from support.program import PATIENCE

WARNING = 4
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def wait_until(condition, what):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, f"gave up waiting until {what}"
        time.sleep(0.05)


class Container:
    def __init__(self, root, binds=()):
        self.root = root
        self._binds = binds
        self._nspawn = None

    def boot(self):
        command = ["systemd-nspawn", "--quiet", "--directory", self.root, "--boot", "--keep-unit"]
        command += ["--register=no", "--link-journal=no", "--console=passive", "--resolv-conf=off"]
        command += ["--system-call-filter=fanotify_init fanotify_mark"]  # Not in nspawn's default.
        command += [f"--bind-ro={bind}" for bind in self._binds]
        self._nspawn = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        wait_until(self._has_booted, "systemd is up")

    def _has_booted(self):
        assert self._nspawn.poll() is None, "systemd-nspawn ended"
        pid = self._nspawn.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            self._init = child
            state = self.attempt("systemctl is-system-running").stdout.strip()
            if state in ("running", "degraded"):
                return self.attempt("cat /proc/1/comm").stdout == "systemd\n"
        return False

    def halt(self):
        if self._nspawn:
            self._nspawn.terminate()
            self._nspawn.wait(PATIENCE)

    def reboot(self):
        self.halt()
        self.boot()

    def attempt(self, script):
        """Runs shell commands as root, up to the first that fails."""
        return subprocess.run(
            ["nsenter", "--target", self._init, "--all", "sh", "-ec", script],
            env={"PATH": PATH, "HOME": "/root", "DEBIAN_FRONTEND": "noninteractive"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE,
        )

    def run(self, script):
        done = self.attempt(script)
        assert done.returncode == 0, f"{script}\n{done.stdout}"
        return done.stdout.strip()

    @property
    def proc(self):
        """Its own /proc, which has its own numbers for processes."""
        return Path(f"/proc/{self._init}/root/proc")

    def path(self, inside):
        return self.root / str(inside).lstrip("/")

    def write(self, inside, text, mode=0o644):
        path = self.path(inside)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)

    def drop_in(self, unit, settings, name="override"):
        self.write(f"/etc/systemd/system/{unit}.service.d/{name}.conf", f"[Service]\n{settings}\n")
        self.run("systemctl daemon-reload")

    def show(self, unit, setting):
        return self.run(f"systemctl show --value --property {setting} {unit}")

    def wait_for(self, unit, setting, value):
        wait_until(lambda: self.show(unit, setting) == value, f"{unit} has {setting}={value}")

    def failed_units(self):
        listed = self.run("systemctl list-units --failed --plain --no-legend")
        return [line.split()[0] for line in listed.splitlines()]

    def log(self, unit, priority=7):
        """What is in the unit's log of this boot, at that priority or above."""
        lines = self.run(f"journalctl --sync; journalctl -qab -o json -u {unit} -p {priority}")
        return "\n".join(str(json.loads(line)["MESSAGE"]) for line in lines.splitlines())
