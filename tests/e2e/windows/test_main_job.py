"""The main job, on a store that a real Ollama wrote."""

import json
import shutil

import pytest

from support.files import KIB, contents_of, digest_of, unpack_store, write_at, zero
from support.needs import needs_root
from support.ollama_server import OllamaServer, TinyRegistry
from support.ollama_store import Blob
from support.registry import Registry, make_certificate
from support.watch import Watch, arrive
from support.wine import HOST, as_windows

MODEL = f"{HOST}/test/tiny:latest"


@pytest.fixture(scope="module")
def pulled(public_directory):
    """Ollama takes seconds to start, so it pulls once for all the tests."""
    directory = public_directory / "pulled"
    directory.mkdir()
    server = OllamaServer(directory / "served", directory)
    with TinyRegistry(unpack_store("ollama", directory)) as registry, server:
        server.pull(registry.model)
        server.rename(registry.model, MODEL)
    return server.path


@pytest.fixture
def weights(ollama, pulled):
    shutil.copytree(pulled, ollama.path)
    (manifest,) = (ollama.path / "manifests").rglob("latest")
    digest = json.loads(manifest.read_bytes())["layers"][0]["digest"]
    path = ollama.path / "blobs" / digest.replace(":", "-")
    return Blob(path, path.read_bytes())


def test_the_selftest_passes_on_the_same_kernels_as_on_linux(windows, blobcheck):
    done = windows.run("selftest")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "has no direct reads" in done.stdout
    ours, theirs = (p.run("--version").stdout.partition("can run")[2] for p in (windows, blobcheck))
    assert ours == theirs != ""


@needs_root  # For port 443.
def test_a_zeroed_blob_is_found_moved_aside_and_fetched_over_tls(windows, ollama, weights, scratch):
    assert windows.report(ollama.path).models == {MODEL: "ok"}
    zero(weights.path)
    report = windows.report(ollama.path)
    assert (report.models, report.faults) == ({MODEL: "damaged"}, ["zero-filled"])

    moved = windows.report(ollama.path, "--quarantine").finding("zero-filled")["quarantined_to"]
    assert (ollama.path / moved).read_bytes() == bytes(len(weights.data))
    assert not weights.path.exists()

    certificate = make_certificate(scratch, f"IP:{HOST}")
    with Registry(certificate, address=(HOST, 443)) as registry:
        registry.files[f"/v2/test/tiny/blobs/{weights.digest}"] = weights.data
        assert "certificate" in windows.report("repair", ollama.path).finding("missing")["action"]
        assert registry.requests == [] and not weights.path.exists()
        trust = {"SSL_CERT_FILE": as_windows(certificate.path)}
        assert windows.report("repair", ollama.path, env=trust).verdict == "clean"
    assert weights.path.read_bytes() == weights.data
    with ollama:
        assert ollama.generate(MODEL)


@pytest.mark.parametrize("how", [(), ("--in-place",)], ids=["by-copy", "in-place"])
def test_a_hole_and_a_corrupt_manifest_repair_with_no_network(windows, ollama, weights, how):
    (manifest,) = (ollama.path / "manifests").rglob("latest")
    before = contents_of(ollama.path / "blobs"), manifest.read_bytes()
    assert windows.run("protect", ollama.path).returncode == 0
    write_at(weights.path, 9 * KIB, b"\xff" * 100)
    zero(manifest)
    assert windows.report("repair", ollama.path, "--offline", *how).verdict == "clean"
    assert (contents_of(ollama.path / "blobs"), manifest.read_bytes()) == before


def test_a_watch_verifies_what_a_pull_brings_and_tells_of_a_zeroed_arrival(
    windows, ollama, weights
):
    def wait_for(event, blob):
        while watch.wait_for(event)["path"] != blob.name:
            pass

    with Watch(windows, ollama.path) as watch:
        wait_for("verified", weights)
        wait_for("verified", arrive(ollama, b"intact" * KIB))
        bad = arrive(ollama, b"lost" * KIB, written=bytes(4 * KIB))
        wait_for("damaged", bad)
    assert digest_of(bad.path.read_bytes()) != bad.digest


def test_a_watch_repairs_a_blob_that_is_overwritten(windows, ollama, weights):
    with Watch(windows, ollama.path, "--repair", "--protect", "--offline") as watch:
        watch.wait_for("protected")
        while not any(event.get("path") == weights.name for event in watch.logged("protected")):
            watch.wait_for("protected")
        write_at(weights.path, 9 * KIB, b"\xff" * 100)
        watch.wait_for("repaired")
    assert weights.path.read_bytes() == weights.data


def test_the_hook_repairs_a_store_before_the_server_starts(windows, ollama, weights):
    assert windows.run("protect", ollama.path).returncode == 0
    write_at(weights.path, 9 * KIB, b"\xff" * 100)
    assert windows.run("prestart", ollama.path, "--repair", "--offline").returncode == 0
    assert weights.path.read_bytes() == weights.data
