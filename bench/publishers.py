"""What --online costs beside `hf cache verify`, and how much a repair with it downloads."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from bench import Bench
from data import MIB, cache, settle
from model_files import write_llama
from race import Runner, race

REPO = "acme/tiny"
FROM_REPO = ("--repo", REPO, "--insecure")


def loopback_hub() -> Any:
    """The end-to-end tests' own, which `hf` accepts."""
    sys.path.append(str(Path(__file__).parents[1] / "tests/e2e"))
    hub = __import__("support.publishers", fromlist=["HuggingFace"]).HuggingFace()
    os.environ.update(hub.env, no_proxy="127.0.0.1,localhost", HF_HUB_DISABLE_TELEMETRY="1")
    return hub


def online(bench: Bench) -> None:
    directory = bench.directory / "download"
    files = [write_llama(directory / f"{i}.gguf", 2, 1024, i) for i in range(16)]
    settle()
    if not (hf := shutil.which("hf")):
        sys.exit("This benchmark needs `hf` on PATH.")

    def prepare() -> None:
        bench.forget()
        cache(files)

    with loopback_hub() as hub:
        hub.commit({path.name: path for path in files})
        runners = [
            Runner("hf cache verify", [hf, "cache", "verify", REPO, "--local-dir", directory]),
            bench.blobcheck(directory, *FROM_REPO, name="blobcheck --repo"),
        ]
        race("16 files of 64 MiB against their publisher, cached", runners, prepare, bench.rounds)


def online_repair(bench: Bench) -> None:
    original = write_llama(bench.directory / "hub/m.gguf", 8)
    (bench.directory / "download").mkdir()
    path = Path(shutil.copy(original, bench.directory / "download"))
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(MIB), 512 * MIB)
    with loopback_hub() as hub:
        hub.commit({path.name: original})
        memory = bench.blobcheck("repair", path, *FROM_REPO).peak_mib()
        print("\na hole of 1 MiB in a plain file of 1 GiB that was never seen")
        print(f"  {hub.cdn.bytes_sent:,} bytes sent (limit {8 * MIB:,}), in {memory:.1f} MiB")
