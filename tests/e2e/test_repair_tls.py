"""Repair from Debian's docker-registry, over TLS."""

import json
import socket
import ssl
import subprocess
import time
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from support.files import KIB, MIB, contents_of, write_at
from support.needs import tool
from support.program import PATIENCE
from support.registry import Registry, make_certificate


@pytest.fixture
def certificate(scratch):
    return make_certificate(scratch)


@pytest.fixture
def host(scratch, certificate):
    """Of an empty docker-registry."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    name = "{}:{}".format(*address)
    tls = {"certificate": str(certificate.path), "key": str(certificate.key)}
    storage = {"filesystem": {"rootdirectory": str(scratch / "registry")}}
    settings = scratch / "registry.yml"
    settings.write_text(
        json.dumps({"version": "0.1", "storage": storage, "http": {"addr": name, "tls": tls}})
    )
    with subprocess.Popen([tool("docker-registry"), "serve", settings], env={}) as process:
        try:
            give_up = time.monotonic() + PATIENCE
            while not is_listening(address):
                assert process.poll() is None and time.monotonic() < give_up, "it did not start"
                time.sleep(0.02)
            yield name
        finally:
            process.kill()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


@pytest.fixture
def model(store, host, certificate):
    """Pushed, and then left with a hole in one blob and without another."""
    model = store.add_model(host=host, size=4 * MIB)
    trusting = HTTPSHandler(context=ssl.create_default_context(cafile=certificate.path))
    send = build_opener(ProxyHandler({}), trusting).open
    for blob in (model.weights, model.template):
        with send(Request(f"https://{host}/v2/test/tiny/blobs/uploads/", method="POST")) as begun:
            url = f"{begun.headers['Location']}&digest={blob.digest}"
        octets = {"Content-Type": "application/octet-stream"}
        send(Request(url, blob.data, octets, method="PUT")).close()
    write_at(model.weights.path, MIB, bytes(64 * KIB))
    model.template.path.unlink()
    return model


@pytest.mark.parametrize("options", [[], ["--insecure"]], ids=str)
def test_docker_registry_is_refused_until_its_certificate_is_trusted_and_then_gives_just_the_holes(
    blobcheck, store, model, certificate, options
):
    before = contents_of(store.path)
    refused = blobcheck.report("repair", store, *options)
    assert refused.store["bytes_fetched"] == 0
    assert "certificate" in refused.finding("zero-ranges")["action"]
    assert contents_of(store.path) == before

    report = blobcheck.report("repair", store, *options, env=certificate.trusted)
    assert report.verdict == "clean"
    assert 64 * KIB < report.store["bytes_fetched"] < 80 * KIB
    assert all(blob.path.read_bytes() == blob.data for blob in (model.weights, model.template))


def test_a_trusted_certificate_for_another_name_is_refused(blobcheck, scratch, store):
    certificate = make_certificate(scratch, "DNS:another.invalid")
    with Registry(certificate) as registry:
        registry.publish(store.add_model(host=registry.host)).weights.path.unlink()
        report = blobcheck.report("repair", store, env=certificate.trusted)
    assert "certificate" in report.finding("missing")["action"]
    assert registry.requests == []
