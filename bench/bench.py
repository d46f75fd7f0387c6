"""What every benchmark is given."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from race import Runner, race


@dataclass(frozen=True)
class Bench:
    build: Path
    directory: Path
    rounds: int
    brief: bool
    before: Path | None

    @property
    def store(self) -> Path:
        return self.directory / "models"

    def blobcheck(self, *args: str | Path, name: str = "blobcheck", status: int = 0) -> Runner:
        command = [self.build / "blobcheck", *args, "--state-dir", self.directory / "state"]
        return Runner(name, command, status=status)

    def limit(self, name: str, *args: str | Path) -> Runner:
        return Runner(f"limit: {name}", [self.build / "blobcheck_limits", *args])

    def race(self, title: str, runners: Sequence[Runner], prepare: Callable[[], None]) -> None:
        entrants = []
        for runner in runners:
            entrants.append(runner)
            if self.before and runner.command[0] == self.build / "blobcheck":
                entrants.append(
                    Runner(
                        "  the same, --before",
                        [self.before, *runner.command[1:]],
                        status=runner.status,
                    )
                )
        race(title, entrants, prepare, self.rounds)

    def forget(self) -> None:
        shutil.rmtree(self.directory / "state", ignore_errors=True)

    def kernels(self) -> list[str]:
        text = subprocess.check_output([self.build / "blobcheck", "--version"], text=True)
        chosen = text.split("kernel: ")[1].split()[0]
        names = text.split("can run ")[1].strip().rstrip(")").split(", ")
        return sorted(names, key=lambda name: name != chosen)


def openssl(path: Path) -> Runner:
    return Runner("openssl dgst -sha256", ["openssl", "dgst", "-sha256", path])


def openssl_on_every_core(files: Sequence[Path], per_process: int) -> Runner:
    cores = len(os.sched_getaffinity(0))
    words = ["xargs", f"-P{cores}", f"-n{per_process}", "openssl", "dgst", "-sha256"]
    return Runner(" ".join(words), [*words[:1], "-0", *words[1:]], b"\0".join(map(bytes, files)))
