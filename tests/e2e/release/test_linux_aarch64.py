"""The static program for aarch64, under qemu-user."""

import shutil

import pytest

from support.files import KIB, MIB, write_at, zero
from support.needs import tool
from support.program import Blobcheck
from support.registry import Registry, make_certificate
from support.release import unpack


class Emulated(Blobcheck):
    def start(self, *args, **options):
        # The oldest core that has the SHA-2 instructions, so that any later one would show.
        return super().start(*args, wrapper=(tool("qemu-aarch64"), "-cpu", "cortex-a53"), **options)


@pytest.fixture(scope="module")
def program(public_directory):
    return unpack("linux-aarch64", public_directory / "for-qemu") / "blobcheck"


@pytest.fixture
def arm(program, scratch):
    (scratch / "arm").mkdir()
    return Emulated(program, scratch / "arm")


def test_it_has_the_arm_kernel_and_passes_the_selftest(arm):
    assert "can run armsha-x2, libcrypto)" in arm.run("--version").stdout
    done = arm.run("selftest")
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_writes_the_same_parity_as_x86_64_and_repairs_from_that_ones(arm, blobcheck, store):
    weights = store.add_model(size=8 * MIB + 5).weights
    written = []
    for program in (arm, blobcheck):
        shutil.rmtree(store.path / ".blobcheck", ignore_errors=True)
        assert program.run("protect", store).returncode == 0
        (parity,) = store.path.rglob("*.parity")
        written.append(parity.read_bytes())
    assert written[0] == written[1]
    write_at(weights.path, MIB + 5, bytes(100 * KIB))
    assert arm.report("repair", store).verdict == "clean"
    assert weights.path.read_bytes() == weights.data


def test_it_repairs_over_tls_only_once_it_trusts_the_certificate(arm, scratch, store):
    certificate = make_certificate(scratch)
    with Registry(certificate) as registry:
        weights = registry.publish(store.add_model(host=registry.host)).weights
        zero(weights.path)
        assert "certificate" in arm.report("repair", store).finding("zero-filled")["action"]
        assert arm.report("repair", store, env=certificate.trusted).verdict == "clean"
    assert weights.path.read_bytes() == weights.data
