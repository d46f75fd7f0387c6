"""Runs blobcheck under tests/shim, which sees each call on a test's files and can spoil one."""

import errno
import os
import signal
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.needs import ROOT
from support.program import PATIENCE, finish

CHANGES = ("create", "mkdir", "write", "resize", "chmod", "sync", "link", "rename", "unlink")


@dataclass(frozen=True)
class Fault:
    call: str  # One of CHANGES, or open, stat, list, read or mapped.
    place: int  # Among the calls of that kind, from 0.
    effect: str  # An errno's name, or short, garble, kill or pause.
    lasts: bool = False  # Whether every later call of that kind is spoilt too.


class Shim:
    def __init__(self, blobcheck):
        built = Path(os.environ.get("BLOBCHECK", ROOT / "build/release/blobcheck"))
        self.library = built.absolute().with_name("blobcheck_shim.so")
        if not self.library.exists():
            pytest.skip(f"needs {self.library}: build with -DBLOBCHECK_TESTS=ON")
        self.blobcheck = blobcheck
        self.log = blobcheck.scratch / "calls"
        self.settings = {}  # Further variables of tests/shim/plan.h.

    def start(self, args, fault=None):
        self.log.write_text("")
        env = {
            "LD_PRELOAD": self.library,
            "SHIM_DIRECTORY": self.blobcheck.scratch,
            "SHIM_LOG": self.log,
            **self.settings,
        }
        if fault:
            env |= {
                "SHIM_CALL": fault.call,
                "SHIM_FIRST": fault.place,
                "SHIM_LAST": 2**30 if fault.lasts else fault.place,
                "SHIM_EFFECT": getattr(errno, fault.effect, fault.effect),
            }
        return self.blobcheck.start(*args, env={name: str(value) for name, value in env.items()})

    def run(self, args, fault=None):
        done = finish(self.start(args, fault))
        if fault:
            self._assert_came_to(fault.call)
        return done

    def kill_at(self, args, call, place):
        with self.start(args, Fault(call, place, "kill")) as process:
            process.communicate(timeout=PATIENCE)
        self._assert_came_to(call)
        assert process.returncode == -signal.SIGKILL or not self.spoilt

    def pause_at(self, args, call, place, meanwhile):
        """Holds blobcheck still at a call while `meanwhile` runs, and then lets it end."""
        process = self.start(args, Fault(call, place, "pause"))
        try:
            event = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            assert event.si_code == os.CLD_STOPPED, f"never came to {call} {place}"
            meanwhile()
        finally:
            process.send_signal(signal.SIGCONT)
            done = finish(process)
        return done

    def _assert_came_to(self, call):
        # A download is written in whatever pieces it arrives in, and threads divide a blob among
        # themselves as they get to it. So the last few writes and reads of one run may not come.
        assert self.spoilt or call in ("write", "read"), f"never came to that {call}"

    def _lines(self):
        return [line.split("\t") for line in self.log.read_text().splitlines()]

    @property
    def calls(self):
        """(kind, place, path) for each call of the last run."""
        seen, calls = Counter(), []
        for call, _, path in self._lines():
            calls.append((call, seen[call], Path(path)))
            seen[call] += 1
        return calls

    @property
    def spoilt(self):
        """The paths of the last run's spoilt calls."""
        return [Path(path) for _, is_spoilt, path in self._lines() if is_spoilt == "1"]
