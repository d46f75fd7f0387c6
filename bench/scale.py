"""How time and memory grow with a store. A miss ends the run with an error."""

import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass

from bench import Bench
from data import GIB, add_model, settle

# What `head -c 100G /dev/zero | sha256sum` prints.
DIGEST_OF_100_GIB_OF_ZEROS = "f0b14a8da7f1c48a0846647a078b97956edd8df451a62fc4b466879aa24d4fd7"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mib: float


def cost_of(bench: Bench, *args: str, seconds: int) -> Cost:
    """Checks the store, which must be clean, within that time and 2 GiB of data."""
    with tempfile.NamedTemporaryFile("r") as figures:
        caps = ["timeout", str(seconds), "prlimit", f"--data={2 * GIB}"]
        try:
            wall = bench.blobcheck(bench.store, *args).run(
                [*caps, "/usr/bin/time", "-f", "%U %S %M", "-o", figures.name]
            )
        except subprocess.CalledProcessError as failure:
            sys.exit(f"MISS: exit status {failure.returncode} under {' '.join(caps)}")
        user, system, kib = map(float, figures.read().split())
    return Cost(wall, user + system, kib / 1024)


def judge(line: str, is_met: bool) -> bool:
    print(f"  {line}{'' if is_met else '  MISS'}", flush=True)
    return is_met


def costs_for(bench: Bench, count: int) -> dict[str, Cost]:
    """The fastest round of each case, with the most memory of any round."""
    shutil.rmtree(bench.store, ignore_errors=True)
    add_model(bench.store, "m", [64] * count)
    settle()
    costs = {}
    forms = {
        "text": ("--format", "text"),
        "json": ("--format", "json"),
        "json file": ("--report", str(bench.directory / "report.json")),
    }
    for shape in ("with a manifest", "as orphans"):
        for form, options in forms.items():
            rounds = [cost_of(bench, *options, seconds=60) for _ in range(bench.rounds)]
            costs[f"{shape}, {form}"] = Cost(
                min(cost.seconds for cost in rounds),
                min(cost.cpu_seconds for cost in rounds),
                max(cost.mib for cost in rounds),
            )
        for host in (bench.store / "manifests").iterdir():
            shutil.rmtree(host)
    return costs


def many(bench: Bench) -> None:
    few, lots = costs_for(bench, 20_000), costs_for(bench, 200_000)
    print("\n20,000 and 200,000 blobs (at most 13x as long, in at most 256 MiB)")
    results = [
        judge(
            f"{case:28}{few[case].seconds:7.3f} s{cost.seconds:7.3f} s"
            f"{cost.seconds / few[case].seconds:6.1f}x"
            f" (CPU {cost.cpu_seconds / few[case].cpu_seconds:4.1f}x){cost.mib:7.1f} MiB",
            cost.seconds <= 13 * few[case].seconds and cost.mib <= 256,
        )
        for case, cost in lots.items()
    ]
    if not all(results):
        sys.exit("MISS: many")


def huge(bench: Bench) -> None:
    """Takes minutes, so it runs once whatever the rounds."""
    for directory in ("blobs", "manifests"):
        (bench.store / directory).mkdir(parents=True)
    with (bench.store / f"blobs/sha256-{DIGEST_OF_100_GIB_OF_ZEROS}").open("wb") as file:
        file.truncate(100 * GIB)
    print("\na sparse blob of 100 GiB (in at most 64 MiB)")
    results = []
    for case in ("never seen", "verified once before"):
        cost = cost_of(bench, seconds=1800)
        line = f"{case:24}{cost.seconds:7.1f} s (CPU {cost.cpu_seconds:.1f} s){cost.mib:7.1f} MiB"
        results.append(judge(line, cost.mib <= 64))
    if not all(results):
        sys.exit("MISS: huge")
