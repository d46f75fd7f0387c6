"""The static program, alone in a root with no libc, no /proc and no /dev."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.files import contents_of, give_to, zero
from support.name_server import NameServer
from support.needs import needs_root, tool
from support.ollama_store import Store
from support.program import NOBODY, Blobcheck
from support.registry import Registry, make_certificate
from support.release import unpack

pytestmark = needs_root

NAME = "registry.test"
BUNDLES = {
    "debian-alpine-arch-nixos": "etc/ssl/certs/ca-certificates.crt",
    "fedora-rhel": "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "older-rhel": "etc/pki/tls/certs/ca-bundle.crt",
    "suse": "etc/ssl/ca-bundle.pem",
    "minimal-alpine": "etc/ssl/cert.pem",
}
BUNDLE = BUNDLES["debian-alpine-arch-nixos"]
DESKTOP_NSSWITCH = """
passwd: sss systemd files
group: sss systemd files
initgroups: sss files
hosts: mdns4_minimal [NOTFOUND=return] resolve [!UNAVAIL=return] files dns
"""


class BareRoot(Blobcheck):
    def __init__(self, program, scratch):
        super().__init__(Path("/blobcheck"), scratch)
        self.env = {"HOME": "/home", "BLOBCHECK_STATE_DIR": "/state"}
        self.store = Store(scratch / "models")
        shutil.copy(program, scratch)
        (scratch / "tmp").mkdir()
        (scratch / "tmp").chmod(0o1777)

    def put(self, name, text):
        (self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (self.scratch / name).write_text(text)

    def start(self, *args, user=0, **options):
        def enter():
            os.chroot(".")
            os.setgroups([])
            os.setgid(user)
            os.setuid(user)

        return super().start(*args, preexec_fn=enter, **options)


@pytest.fixture(scope="module")
def program(public_directory):
    return unpack("linux-x86_64", public_directory / "for-bare-roots") / "blobcheck"


@pytest.fixture
def name_server():
    with NameServer(NAME) as server:
        yield server


@pytest.fixture
def root(program, scratch, name_server):
    """Like a system on musl, it has no nsswitch.conf."""
    root = BareRoot(program, scratch)
    root.put("etc/hosts", f"127.0.0.1 {NAME}\n")
    root.put("etc/resolv.conf", f"nameserver {name_server.address}\n")
    return root


@pytest.fixture(params=["musl", "desktop"])
def any_root(request, root):
    """On the desktop, nsswitch.conf names modules that crash whoever loads them."""
    if request.param == "desktop":
        root.put("etc/nsswitch.conf", DESKTOP_NSSWITCH)
        root.put("lib/crash.c", "__attribute__((constructor)) void f(void) { __builtin_trap(); }")
        directory = root.scratch / "lib"
        command = [tool("gcc"), "-shared", "-nostdlib", "crash.c", "-o", "crash.so"]
        subprocess.run(command, cwd=directory, check=True)
        for module in ("sss", "systemd", "mdns4_minimal", "resolve"):
            (directory / f"libnss_{module}.so.2").symlink_to("crash.so")
    return root


@pytest.fixture
def certificate(tmp_path):
    return make_certificate(tmp_path, f"DNS:{NAME}")


@pytest.fixture
def weights(root, certificate):
    """Zeroed, and to be had from a registry whose certificate nothing trusts yet."""
    with Registry(certificate) as registry:
        model = registry.publish(root.store.add_model(host=f"{NAME}:{registry.server_port}"))
        zero(model.weights.path)
        yield model.weights


def assert_repairs(root, weights, **options):
    assert root.report("repair", "/models", **options).verdict == "clean"
    assert weights.path.read_bytes() == weights.data


def reason_of_refusal(root):
    before = contents_of(root.store.path / "blobs")
    report = root.report("repair", "/models")
    assert report.store["bytes_fetched"] == 0
    assert contents_of(root.store.path / "blobs") == before
    return report.finding("zero-filled")["action"]


@pytest.mark.parametrize("user", [0, NOBODY])
def test_the_selftest_passes(root, user):
    done = root.run("selftest", user=user)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("bundle", BUNDLES.values(), ids=BUNDLES.keys())
def test_each_distributions_certificates_are_found(root, weights, certificate, bundle):
    root.put(bundle, certificate.path.read_text())
    assert_repairs(root, weights)


def test_without_any_certificates_it_refuses_and_says_what_to_install(root, weights):
    reason = reason_of_refusal(root)
    assert "install ca-certificates" in reason and "SSL_CERT_FILE" in reason


def test_a_server_that_the_system_does_not_trust_is_refused_until_a_variable_names_it(
    root, weights, certificate, tmp_path_factory
):
    root.put(BUNDLE, make_certificate(tmp_path_factory.mktemp("other")).path.read_text())
    reason = reason_of_refusal(root)
    assert "certificate" in reason and "install" not in reason
    root.put("own.pem", certificate.path.read_text())
    assert_repairs(root, weights, env={"SSL_CERT_FILE": "/own.pem"})


def test_the_hosts_configuration_of_openssl_is_not_read(root, weights, certificate):
    root.put(BUNDLE, certificate.path.read_text())
    only_fips = "openssl_conf = a\n[a]\nalg_section = b\n[b]\ndefault_properties = fips=yes\n"
    root.put("usr/lib/ssl/openssl.cnf", only_fips)
    assert_repairs(root, weights)


@pytest.mark.parametrize("is_in_hosts", [True, False], ids=["hosts", "dns"])
def test_a_name_is_found_in_etc_hosts_and_else_by_dns(
    any_root, weights, certificate, name_server, is_in_hosts
):
    any_root.put(BUNDLE, certificate.path.read_text())
    if not is_in_hosts:
        any_root.put("etc/hosts", "127.0.0.1 localhost\n")
    assert_repairs(any_root, weights)
    assert (name_server.answers_given == 0) == is_in_hosts


@pytest.mark.parametrize(("owner", "name"), [(4242, "keeper"), (4243, "#4243")])
def test_an_owner_is_named_from_etc_passwd_and_else_by_number(any_root, owner, name):
    any_root.put("etc/passwd", "keeper:x:4242:4242::/home:/bin/sh\n")
    any_root.store.add_model()
    give_to(owner, any_root.store.path)
    any_root.store.path.chmod(0o700)
    report = any_root.report("/models", "--no-state", user=NOBODY)
    assert report.commands[0][:3] == ["sudo", "-u", name]
