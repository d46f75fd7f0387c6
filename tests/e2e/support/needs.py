"""What a test may need of the machine. A test that lacks it is skipped, and says why."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def tool(name):
    """Finds a program: in $NAME, where scripts/test put it in $BLOBCHECK_TOOLS, or on PATH."""
    variable = name.upper().replace("-", "_")
    tools = os.environ.get("BLOBCHECK_TOOLS")
    directories = (
        [Path(tools, "bin"), *Path(tools).glob("*/bin"), *Path(tools).glob("debian/*/usr/*bin")]
        if tools
        else []
    )
    found = (
        os.environ.get(variable)
        or shutil.which(name, path=os.pathsep.join(map(str, directories)))
        or shutil.which(name)
    )
    if not found:
        pytest.skip(f"needs {name}: set ${variable}, or install micromamba and run scripts/test")
    return found
