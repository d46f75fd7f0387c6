"""Holds every #include in src/ against the layers that ARCHITECTURE.md describes."""

import re

import pytest

from support.needs import ROOT

MAY_INCLUDE = {
    "model": set(),
    "io": {"model"},
    "hash": {"model"},
    "stores": {"model", "io", "hash"},
    "state": {"model", "io", "hash"},
    "verify": {"model", "io", "hash", "state"},
    "repair": {"model", "io", "hash", "state", "verify"},
    "report": {"model"},
    "cli": {"model", "io", "hash", "stores", "state", "verify", "repair", "report"},
}
ONLY_USER = {
    r"(oneapi/)?tbb[/.]": "verify",
    r"CLI/": "cli",
    r"curl/": "io",
    r"(sys|linux)/|(unistd|fcntl|dirent)\.h|(boost/)?filesystem|fstream": "io",
}


def forbidden_includes(folder, source):
    def is_allowed(header, is_quoted):
        top = header.partition("/")[0]
        if is_quoted or top in MAY_INCLUDE:
            return ".." not in header and top in MAY_INCLUDE[folder] | {folder}
        return all(user == folder for name, user in ONLY_USER.items() if re.match(name, header))

    includes = re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', source, re.MULTILINE)
    return [header for mark, header in includes if not is_allowed(header, mark == '"')]


def test_the_table_names_exactly_the_folders_of_src():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(MAY_INCLUDE)


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_folder_includes_only_what_its_layer_may(folder):
    files = [path for path in (ROOT / "src" / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert files
    found = {path.name: forbidden_includes(folder, path.read_text()) for path in files}
    assert {name: headers for name, headers in found.items() if headers} == {}


@pytest.mark.parametrize(
    ("header", "allowed_in", "forbidden_in"),
    [
        ('"io/file.h"', "state", "report"),
        ("<stores/kind.h>", "cli", "repair"),
        ("<oneapi/tbb/task_group.h>", "verify", "repair"),
        ("<CLI/CLI.hpp>", "cli", "io"),
        ("<unistd.h>", "io", "verify"),
    ],
)
def test_the_rule_tells_a_forbidden_include_from_an_allowed_one(header, allowed_in, forbidden_in):
    assert forbidden_includes(allowed_in, f"#include {header}") == []
    assert forbidden_includes(forbidden_in, f"#include {header}") == [header[1:-1]]
