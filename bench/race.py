"""Times whole processes against each other."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]


@dataclass
class Runner:
    name: str
    command: Command
    stdin: bytes = b""
    status: int = 0
    seconds: list[float] = field(default_factory=list)

    def run(self, wrapper: Command = ()) -> float:
        began = time.perf_counter()
        done = subprocess.run(
            [*wrapper, *self.command], input=self.stdin, stdout=subprocess.DEVNULL
        )
        if done.returncode != self.status:
            raise subprocess.CalledProcessError(done.returncode, done.args)
        return time.perf_counter() - began

    def peak_mib(self) -> float:
        # A child of this process would start out with this process's own peak.
        with tempfile.NamedTemporaryFile("r") as figure:
            self.run(["/usr/bin/time", "-f", "%M", "-o", figure.name])
            return int(figure.read().split()[-1]) / 1024


def race(title: str, runners: Sequence[Runner], prepare: Callable[[], None], rounds: int) -> None:
    """Runs each in turn, round after round, so that a noisy machine slows them all alike.

    The first runner is the peer. A ratio is the median of the rounds' own ratios.
    """
    for _ in range(rounds):
        for runner in runners:
            prepare()
            runner.seconds.append(runner.run())
    print(f"\n{title}")
    for runner in runners:
        ratios = [peer / own for peer, own in zip(runners[0].seconds, runner.seconds, strict=True)]
        memory = ""
        if Path(runner.command[0]).name == "blobcheck":
            prepare()
            memory = f"{runner.peak_mib():6.1f} MiB"
        print(
            f"  {runner.name:44}{statistics.median(runner.seconds):8.3f} s"
            f"{statistics.median(ratios):8.2f}x ({min(ratios):.2f} to {max(ratios):.2f}){memory}",
            flush=True,
        )
