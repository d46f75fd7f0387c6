"""Makes the kernel fail a program's system calls. Each function gives a `wrapper` for a run."""

from support.needs import tool

READS = "read,pread64,readv,preadv,preadv2"


def failing(calls, effect, *, path=None):
    """`effect` is in strace's words: `error=EIO`, or `signal=KILL:when=2`."""
    only = ["--trace-path", path] if path else []
    return [tool("strace"), "-fqqo", "/dev/null", *only, f"--inject={calls}:{effect}"]
