"""A real Ollama at work under the guard, while its blobs are damaged between requests.

scripts/soak runs it for as long as $BLOBCHECK_SOAK_SECONDS says.
"""

import os
import random
import time

from support.busy_owner import MADE, Owner
from support.files import invert_byte, write_at, zero
from support.needs import needs_root
from support.torture import tally
from support.watch import Watch

SECONDS = float(os.environ.get("BLOBCHECK_SOAK_SECONDS", 5))
HARMS = [
    lambda path, dice: zero(path),
    lambda path, dice: invert_byte(path, dice.randrange(path.stat().st_size)),
    lambda path, dice: write_at(path, dice.randrange(path.stat().st_size), b"\xff" * 4096),
    lambda path, dice: os.truncate(path, dice.randrange(path.stat().st_size)),
]


@needs_root
def test_under_the_guard_every_answer_is_correct_no_open_is_refused_and_memory_stays_flat(
    blobcheck, ollama, tiny_registry
):
    dice, owner, model = random.Random(0), Owner(ollama, tiny_registry.model), tiny_registry.model
    options = ("--guard", "--strict", "--repair", "--protect", "--insecure", "--report", "r.json")
    with ollama, Watch(blobcheck, ollama.path, *options) as watch:
        owner.pull()
        right, pulled = ollama.generate(model), sorted((ollama.path / "blobs").iterdir())
        rounds, memory, end = 0, [], time.monotonic() + SECONDS
        while rounds < 2 or time.monotonic() < end:
            owner.create()
            assert ollama.generate(MADE)
            if dice.random() < 0.5:
                owner.remove()
                owner.remove(model)
                owner.pull()
            # The guard answers for loads, and a model that is loaded has its weights mapped.
            ollama.wait_until_unloaded()
            for path in dice.sample(pulled, dice.randint(1, 2)):
                dice.choice(HARMS)(path, dice)
                tally("blobs damaged under the guard")
            assert ollama.generate(model) == right
            rounds += 1
            memory.append(int(watch.figure("status", "RssAnon")))
    assert watch.logged("refused") == []
    assert len(watch.logged("repaired")) >= rounds
    assert blobcheck.report(ollama.path, "--model", model).verdict == "clean"
    # The least of a stretch is what a watch holds on to, and the rest is work in hand.
    quarter = max(1, rounds // 4)
    early, late = min(memory[quarter : 2 * quarter]), min(memory[-quarter:])
    assert late < early + (2 if rounds > 20 else 16) * 1024, memory
    tally("right answers", rounds)
    tally("repairs", len(watch.logged("repaired")))
    tally("KiB of heap at rest, in the second quarter", early)
    tally("KiB of heap at rest, in the last quarter", late)
    tally("KiB of heap at most", max(memory))
