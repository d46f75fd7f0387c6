"""No SHA-256 kernel is used before it has got a known answer right."""

import os
import re
from pathlib import Path

import pytest

from support.files import contents_of
from support.needs import ROOT


@pytest.fixture
def wrong_sha256():
    """An environment in which libcrypto gives wrong digests."""
    built = Path(os.environ.get("BLOBCHECK", ROOT / "build/release/blobcheck"))
    library = built.absolute().with_name("wrong_sha256.so")
    if not library.exists():
        pytest.skip(f"needs {library}: build with -DBLOBCHECK_TESTS=ON")
    return {"LD_PRELOAD": str(library)}


def kernels_of(blobcheck):
    return re.search(r"can run (.*)\)", blobcheck.run("--version").stdout)[1].split(", ")


def test_a_forced_kernel_that_gives_a_wrong_answer_is_refused(blobcheck, store, wrong_sha256):
    store.add_model()
    for kernel in kernels_of(blobcheck):
        done = blobcheck.run(store, "--kernel", kernel, env=wrong_sha256)
        assert done.returncode == 2
        assert f"{kernel} gives wrong answers" in done.stderr


def test_with_no_right_kernel_nothing_is_called_damaged_or_moved(blobcheck, store, wrong_sha256):
    store.add_model()
    before = contents_of(store.path)
    done = blobcheck.run(store, "--quarantine", env=wrong_sha256)
    assert done.returncode == 3
    assert "SHA-256 gives wrong answers" in done.stdout + done.stderr
    assert contents_of(store.path) == before


def test_with_no_right_kernel_prestart_lets_the_server_start(blobcheck, store, wrong_sha256):
    store.add_model()
    done = blobcheck.run("prestart", store, env=wrong_sha256)
    assert done.returncode == 0
    assert "SHA-256 gives wrong answers" in done.stdout + done.stderr


def test_selftest_gives_the_rate_of_each_kernel(blobcheck, scratch):
    lines = blobcheck.run("selftest", scratch).stdout
    rated = re.findall(r"^ok +kernel +(\S+) .* at [\d.]+ \w+/s on one core$", lines, re.M)
    assert rated == kernels_of(blobcheck)


def test_selftest_fails_and_names_a_kernel_that_is_wrong(blobcheck, scratch, wrong_sha256):
    done = blobcheck.run("selftest", scratch, env=wrong_sha256)
    assert done.returncode == 1
    assert re.search(r"^FAILED +kernel +libcrypto", done.stdout, re.M)
