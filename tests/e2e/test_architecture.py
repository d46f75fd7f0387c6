"""Compares every file in src/ with the rules that ARCHITECTURE.md states."""

import re

import pytest

from support.needs import ROOT

LOW = {"base", "domain"}
FILES = LOW | {"platform", "hash"}
CHECKING = FILES | {"state", "engine", "formats", "stores/store.h"}
MAY_INCLUDE = {
    "base": set(),
    "domain": {"base"},
    "platform": LOW,
    "hash": LOW | {"platform/cpu_features.h"},
    "formats": LOW,
    "parity": LOW,
    "net": LOW | {"platform", "formats/json.h"},
    "hubs": LOW | {"platform", "net", "formats/json.h"},
    "stores": FILES | {"formats", "hubs", "state/file_records.h"},
    "state": FILES,
    "engine": FILES | {"state"},
    "verify": CHECKING,
    "repair": CHECKING | {"verify", "net", "parity"},
    "origin": CHECKING | {"verify", "net", "hubs", "stores/origins/origins.h"},
    "advice": CHECKING | {"verify", "repair"},
    "report": LOW,
    "watch": CHECKING | {"stores/catalogue.h", "verify", "repair", "advice"},
    "operations": CHECKING | {"stores", "verify", "parity", "repair", "origin", "advice", "watch"},
    "selftest": FILES | {"operations", "report"},
    "setup": LOW | {"platform"},
    "cli": FILES
    | {"state", "hubs", "stores", "parity", "operations", "report", "selftest", "setup"},
}
ONLY_USERS = {
    r"(oneapi/)?tbb[/.]": "base",
    r"CLI/": "cli",
    r"toml\+\+/": "setup",
    r"isa-l[/.]": "parity formats",
    r"curl/": "net",
    r"(sys|linux)/|(unistd|fcntl|dirent)\.h|cerrno|csignal|fstream|filesystem": "platform",
    r"boost/filesystem/(?!path\.hpp)": "platform",
}
# What only these directories may have in their code, comments aside.
ONLY_IN = {
    r"\berrno\b(?!\")|\bE(ACCES|IO|NOENT|EXIST|NOSPC|INVAL|PERM)\b": {"platform"},
    r"\.(owner|mode)\.|[.>]owner\b|\b(uid|gid|mode)_t\b|\b0[0-7]{3}U?\b": {"platform"},
    r"(?i)\"(ollama|huggingface|generic|oci)\"": {"stores", "hubs"},
}


def forbidden_includes(directory, source):
    def is_allowed(header, is_quoted):
        top = header.partition("/")[0]
        if is_quoted or top in MAY_INCLUDE:
            is_private = re.match(r"platform/\w+/", header) and directory != "platform"
            allowed = MAY_INCLUDE[directory] | {directory}
            return ".." not in header and not is_private and bool({top, header} & allowed)
        return all(
            directory in users.split()
            for name, users in ONLY_USERS.items()
            if re.match(name, header)
        )

    includes = re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', source, re.MULTILINE)
    return [header for mark, header in includes if not is_allowed(header, mark == '"')]


def forbidden_words(directory, source):
    code = re.sub(r"(^|\s)//.*", "", source)
    patterns = [pattern for pattern, directories in ONLY_IN.items() if directory not in directories]
    return [match[0] for pattern in patterns for match in re.finditer(pattern, code)]


def test_the_tables_here_and_in_the_manual_name_exactly_the_directories_of_src():
    directories = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    described = re.findall(r"^\| `(\w+)/` \|", (ROOT / "ARCHITECTURE.md").read_text(), re.M)
    assert directories == set(MAY_INCLUDE) == set(described)


@pytest.mark.parametrize("rule", [forbidden_includes, forbidden_words])
@pytest.mark.parametrize("directory", MAY_INCLUDE)
def test_a_directory_uses_only_what_its_layer_may(directory, rule):
    files = [
        path for path in (ROOT / "src" / directory).rglob("*") if path.suffix in (".h", ".cpp")
    ]
    assert files
    found = {path.name: rule(directory, path.read_text()) for path in files}
    assert {name: what for name, what in found.items() if what} == {}


@pytest.mark.parametrize(
    ("line", "allowed_in", "forbidden_in"),
    [
        ('#include "platform/file.h"', "state", "report"),
        ('#include "platform/posix/calls.h"', "platform", "state"),
        ('#include "stores/store.h"', "repair", "engine"),
        ("#include <stores/kind.h>", "operations", "repair"),
        ("#include <oneapi/tbb/task_group.h>", "base", "repair"),
        ("#include <CLI/CLI.hpp>", "cli", "selftest"),
        ("#include <unistd.h>", "platform", "verify"),
        ("if (error.code() == EIO) {", "platform", "repair"),
        ("info.owner.user == 0", "platform", "repair"),
        ('store.kind == "generic"', "stores", "report"),
    ],
)
def test_the_rules_tell_a_forbidden_line_from_an_allowed_one(line, allowed_in, forbidden_in):
    assert forbidden_includes(allowed_in, line) + forbidden_words(allowed_in, line) == []
    assert forbidden_includes(forbidden_in, line) + forbidden_words(forbidden_in, line) != []
