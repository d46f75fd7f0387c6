"""Runs the Windows program in the Wine that scripts/try-windows has started."""

import os
import signal
import subprocess
from pathlib import Path

from support.needs import tool
from support.program import Blobcheck

WINE_SETTINGS = ("WINEPREFIX", "WINEDEBUG", "WINEDLLOVERRIDES", "LC_ALL")
# A Windows directory's name cannot hold a port. Nothing listens here unless a test does.
HOST = "127.0.0.86"


def as_windows(path):
    return "Z:" + os.fspath(path).replace("/", "\\")


def as_linux(text):
    return text.replace("Z:", "").replace("\\", "/")


class UnderWine(Blobcheck):
    """Paths among the arguments are translated."""

    stop_signal = signal.SIGINT  # Wine makes Ctrl-C of it.

    def __init__(self, binary, scratch):
        (scratch / "wine").mkdir()
        super().__init__(binary, scratch / "wine")
        self.env = {name: os.environ[name] for name in WINE_SETTINGS} | {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "WINEPATH": as_windows(binary.parent),
            "BLOBCHECK_STATE_DIR": as_windows(self.state),
        }

    @property
    def profile(self):
        return Path(self.env["WINEPREFIX"], "drive_c/users/root")

    def start(self, *args, **options):
        words = [arg if isinstance(arg, str) else as_windows(arg) for arg in args]
        return super().start(*words, wrapper=[tool("wine")], **options)

    def paste(self, line):
        """Into a real PowerShell, where `blobcheck` starts this program. Gives the exit status."""
        starter = self.scratch / "blobcheck"
        starter.write_text(f'#!/bin/sh\nexec wine {self.binary} "$@"\n')
        starter.chmod(0o755)
        env = self.env | {
            "PATH": f"{self.scratch}:{self.env['PATH']}",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
        }
        command = [tool("pwsh"), "-NoProfile", "-NonInteractive", "-Command", line]
        return subprocess.run(command, env=env, stdin=subprocess.DEVNULL).returncode
