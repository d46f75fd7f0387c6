"""What each file of a release holds, and what its program needs of the system."""

import os
import re
import struct
import subprocess

import pytest

from support.needs import ROOT
from support.release import DIST, TARGETS, archive_of, unpack

# A phrase of each licence.
EVERYWHERE = {
    "boost": "Boost Software License",
    "cli11": "Henry Schreiner",
    "fmt": "Victor Zverovich",
    "nlohmann-json": "Niels Lohmann",
    "onetbb": "Intel",
    "tomlplusplus": "Mark Gillard",
    "Apache-2.0": "Apache License",
}
STATIC = EVERYWHERE | {"isa-l": "Intel", "openssl": "OpenSSL Project"}
WITH_GCC = STATIC | {
    "curl": "Daniel Stenberg",
    "libstdc++-and-libgcc": "GCC RUNTIME LIBRARY EXCEPTION",
    "GPL-3": "GNU GENERAL PUBLIC LICENSE",
}
LINUX = WITH_GCC | {"glibc": "GNU C Library", "LGPL-2.1": "LESSER GENERAL PUBLIC LICENSE"}
MACOS = STATIC | {"zig-compiler-rt": "Zig contributors"}
MACOS |= dict.fromkeys(("libcxx", "libcxxabi", "libunwind"), "LLVM")
LICENCES = {
    "deb": EVERYWHERE,
    "linux-x86_64": LINUX,
    "linux-aarch64": LINUX,
    "windows": WITH_GCC | {"mingw-w64-and-winpthreads": "winpthreads"},
    "macos": MACOS,
    "macos-x86_64": MACOS,
}
MACH_O_X86_64, MACH_O_ARM64 = 0x01000007, 0x0100000C
PARTS_OF_WINDOWS = {"advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "mswsock", "ntdll"}
PARTS_OF_WINDOWS |= {"ole32", "shell32", "user32", "ws2_32"}


def output_of(*command):
    return subprocess.check_output(command, text=True, env={"PATH": "/usr/bin"})


def assert_is_static(program, machine):
    headers = output_of("readelf", "--wide", "--file-header", "--segments", "--dynamic", program)
    assert re.search(rf"Machine: .*{machine}", headers)
    assert "INTERP" not in headers and "NEEDED" not in headers
    assert re.search(r"Type: +DYN", headers), "its addresses are not randomised"
    assert re.search(r"GNU_STACK .* RW ", headers), "its stack is executable"


def assert_imports_only_from_windows(program):
    headers = output_of("x86_64-w64-mingw32-objdump", "-p", program).lower()
    imported = set(re.findall(r"dll name: (\S+)\.dll", headers))
    assert "kernel32" in imported and imported <= PARTS_OF_WINDOWS
    assert "pei-x86-64" in headers and "dynamic_base" in headers and "nx_compat" in headers


def assert_loads_only_libsystem(program, machine):
    library_commands, build_version, signature = {0xC, 0x20, 0x80000018, 0x8000001F}, 0x32, 0x1D
    data = program.read_bytes()
    magic, cpu, _, kind, count = struct.unpack_from("<5I", data)
    assert (magic, cpu, kind) == (0xFEEDFACF, machine, 2), "it is no program for that Mac"
    commands, at = [], 32
    for _ in range(count):
        command, size = struct.unpack_from("<2I", data, at)
        commands.append((command, data[at : at + size]))
        at += size
    libraries = [body[24:].rstrip(b"\0") for key, body in commands if key in library_commands]
    assert libraries == [b"/usr/lib/libSystem.B.dylib"]
    assert struct.unpack_from("<2I", dict(commands)[build_version], 8) == (1, 13 << 16)
    if machine == MACH_O_ARM64:  # Such a Mac kills a program that has no signature.
        assert sum(struct.unpack_from("<2I", dict(commands)[signature], 8)) == len(data)


def assert_names_its_dependencies(_):
    assert "libc6" in output_of("dpkg-deb", "--field", archive_of("deb"), "Depends")


@pytest.fixture(scope="module", params=TARGETS)
def target(request):
    return request.param


@pytest.fixture(scope="module")
def top(target, public_directory):
    return unpack(target, public_directory / f"content-of-{target}")


@pytest.fixture
def program(target, top):
    return top / {"deb": "bin/blobcheck", "windows": "blobcheck.exe"}.get(target, "blobcheck")


def test_sha256sums_has_the_right_digest_of_every_file():
    checked = subprocess.check_output(["sha256sum", "-c", "SHA256SUMS"], cwd=DIST, text=True)
    names = {line.rpartition(": ")[0] for line in checked.splitlines()}
    assert names == set(os.listdir(DIST)) - {"SHA256SUMS"}
    assert names >= {archive_of(target).name for target in TARGETS}


def test_it_has_the_manual_and_the_licence_of_all_that_is_linked_in(target, top):
    manual = top / "share/doc/blobcheck"
    assert (manual / "install.md").is_file()
    assert (manual / "copyright").read_text() == (ROOT / "LICENSE").read_text()
    for name, phrase in LICENCES[target].items():
        assert phrase in (manual / f"licences/{name}.txt").read_text(), name


def test_everyone_may_run_what_an_ordinary_user_unpacks_and_nobody_else_may_change_it(top, program):
    assert program.stat().st_mode & 0o7777 == 0o755
    assert {path.stat().st_mode & 0o7777 for path in top.rglob("*")} == {0o644, 0o755}


def test_no_file_names_a_directory_of_the_machine_that_built_it(top):
    directories = [
        os.fsencode(f"{directory}/") for directory in (ROOT, os.environ["BLOBCHECK_TOOLS"])
    ]
    for path in filter(os.path.isfile, top.rglob("*")):
        assert [directory for directory in directories if directory in path.read_bytes()] == [], (
            path
        )


def test_the_program_needs_only_what_its_system_has(target, program):
    {
        "linux-x86_64": lambda program: assert_is_static(program, "X86-64"),
        "linux-aarch64": lambda program: assert_is_static(program, "AArch64"),
        "windows": assert_imports_only_from_windows,
        "macos": lambda program: assert_loads_only_libsystem(program, MACH_O_ARM64),
        "macos-x86_64": lambda program: assert_loads_only_libsystem(program, MACH_O_X86_64),
        "deb": assert_names_its_dependencies,
    }[target](program)
