"""What a test may need of the machine. A test that lacks it is skipped, and says why."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def tool(name):
    """Finds a program: in $NAME, among conda-forge's in $BLOBCHECK_TOOLS, or on PATH."""
    variable = name.upper().replace("-", "_")
    tools = os.environ.get("BLOBCHECK_TOOLS")
    found = (
        os.environ.get(variable)
        or (tools and shutil.which(name, path=f"{tools}/bin"))
        or shutil.which(name)
    )
    if not found:
        pytest.skip(f"needs {name}: set ${variable}, or install micromamba and run scripts/test")
    return found
