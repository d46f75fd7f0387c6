"""The programs for macOS, which nothing here can run, and which have no symbols."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support.release import TARGETS, unpack

LIBRARIES = Path(os.environ["BLOBCHECK_TOOLS"]) / "targets"
KERNELS = [f"gf_{count}vect_mad" for count in ("", 2, 3, 4, 5, 6)]
KERNELS += [f"gf_{count}vect_dot_prod" for count in ("", 2, 3, 4, 5)]


def needs(*targets):
    return pytest.mark.skipif(not set(targets) <= set(TARGETS), reason=f"it needs {targets}")


def member_of(library, name):
    return subprocess.check_output(["ar", "p", LIBRARIES / library, name])


def code_of_mach_o(data):
    size, offset = struct.unpack_from("<QI", data, data.index(b"__text\0") + 40)
    return data[offset : offset + size]


def code_of_elf(data, directory):
    whole, code = directory / "whole", directory / "code"
    whole.write_bytes(data)
    subprocess.check_call(["aarch64-linux-gnu-objcopy", "-Obinary", "-j.text", whole, code])
    return code.read_bytes()


def code_of_program(target, directory):
    return code_of_mach_o(
        (unpack(target, directory / f"code-of-{target}") / "blobcheck").read_bytes()
    )


def called_in(code):
    """The offsets that a B or a BL of ARM leads to."""
    return {
        4 * (index + (word & 0x1FFFFFF) - (word & 0x2000000))
        for index, (word,) in enumerate(struct.iter_unpack("<I", code))
        if word >> 26 & 0x1F == 5
    }


@needs("macos", "linux-aarch64")
def test_for_apple_silicon_it_calls_the_very_assembly_that_ran_under_qemu(
    public_directory, tmp_path
):
    code = code_of_program("macos", public_directory)
    called = called_in(code)
    crcs = ["crc32_iscsi_crc_ext", "crc32_gzip_refl_crc_ext"]
    for name in [f"{kernel}_neon" for kernel in KERNELS] + crcs:
        tested = member_of("linux-aarch64/lib/libisal_apple_silicon.a", f"{name}.S.o")
        assert code.find(code_of_elf(tested, tmp_path)) in called, name


@needs("linux-aarch64")
def test_that_assembly_leaves_alone_the_register_that_macos_reserves():
    library = LIBRARIES / "linux-aarch64/lib/libisal_apple_silicon.a"
    listing = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", library], text=True)
    assembly = [part for part in re.split(r"\n(?=\S+: +file format)", listing) if ".S.o:" in part]
    assert len(assembly) == len(KERNELS) + 2
    assert re.findall(r".*\b[xw]18\b.*", "".join(assembly)) == []


@needs("macos-x86_64")
def test_for_intel_it_has_the_assembly_of_isal(public_directory):
    code = code_of_program("macos-x86_64", public_directory)
    for name in [f"{kernel}_avx2" for kernel in KERNELS] + ["crc32_iscsi_01"]:
        member = member_of("macos-x86_64/lib/libisal.a", f"{name}.asm.o")
        # The linker fills in addresses further on.
        assert code_of_mach_o(member)[:24] in code, name
