"""Keeps the list of mutants in step with src/. Trying them is for scripts/mutants."""

import subprocess

import pytest

from support.needs import ROOT


def check(*arguments):
    command = [ROOT / "scripts/mutants", "--check", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_old_text_of_every_mutant_occurs_exactly_once():
    done = check()
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("old", ["no such text", "return"])
def test_a_mutant_whose_old_text_is_gone_or_repeated_is_named(scratch, old):
    (scratch / "list").write_text(f"[odd]\nfile = base/text.cpp\nold = {old}\nnew =\nguard = x\n")
    done = check("--list", scratch / "list")
    assert done.returncode == 1
    assert done.stderr.endswith("exactly once: odd\n")
