"""The quick and the long form of the tests that break things. scripts/torture runs the long."""

import os
import random

LONG = os.environ.get("BLOBCHECK_LONG") == "1"


def some(cases, count):
    """All the cases in the long form, and else the same few every time."""
    cases = list(cases)
    assert cases
    return cases if LONG else random.Random(0).sample(cases, min(count, len(cases)))


def tally(what, count=1):
    """Tells what a test came through. scripts/torture adds up the file $BLOBCHECK_TALLY."""
    print(f"{what}: {count}")
    with open(os.environ.get("BLOBCHECK_TALLY", os.devnull), "a") as file:
        file.write(f"{what}\t{count}\n")
