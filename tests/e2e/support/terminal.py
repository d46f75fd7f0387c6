"""Runs blobcheck on a pseudo-terminal."""

import contextlib
import os
import select
import termios

from support.program import PATIENCE


class Terminal:
    """A context manager. The terminal is all three standard streams, unless options say not."""

    def __init__(self, blobcheck, *args, env=None, columns=0, **options):
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (0, columns))
        self._shown = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = {"TERM": "xterm"} | (env or {})
        self.process = blobcheck.start(*args, env=env, **(streams | options))
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()
        os.close(self._ours)

    @property
    def screen(self):
        return self._shown.decode(errors="replace")

    def _read_more(self):
        assert select.select([self._ours], [], [], PATIENCE)[0], f"hung after: {self.screen}"
        more = b""
        with contextlib.suppress(OSError):  # Linux tells of the end with EIO.
            more = os.read(self._ours, 65536)
        self._shown += more
        return bool(more)

    def wait_for(self, text):
        while text not in self.screen:
            assert self._read_more(), f"ended without {text!r}: {self.screen}"

    def type(self, text):
        os.write(self._ours, text.encode())

    def press_enter_for_windows(self):
        """Wine wants a carriage return, which a terminal in its usual mode makes a newline."""
        settings = termios.tcgetattr(self._ours)
        settings[0] &= ~termios.ICRNL
        termios.tcsetattr(self._ours, termios.TCSANOW, settings)
        self.type("\r")

    def wait(self):
        """Reads to the end, and gives the exit status."""
        while self._read_more():
            pass
        return self.process.wait(PATIENCE)
