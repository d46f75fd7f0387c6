"""A repair of an Ollama store goes through the proxy that Ollama's systemd unit names."""

import pytest

from support.files import zero
from support.made_store import write
from support.registry import Registry, Server, make_certificate


@pytest.fixture
def repair_with_unit(blobcheck, scratch, store):
    def repair(registry, unit_variables, *options, env=None):
        zero(registry.publish(store.add_model(host=registry.host)).weights.path)
        lines = ["ExecStart=/opt/absent/ollama serve", f"Environment=OLLAMA_MODELS={store.path}"]
        lines += [f"Environment={name}={value}" for name, value in unit_variables.items()]
        write(scratch / "units/ollama.service", "\n".join(["[Service]", *lines, ""]).encode())
        env = (env or {}) | {"SYSTEMD_UNIT_PATH": str(scratch / "units")}
        report = blobcheck.report("repair", store, *options, env=env)
        assert report.verdict == "clean", report.findings

    return repair


def test_tls_goes_through_the_units_proxy(repair_with_unit, scratch):
    certificate = make_certificate(scratch)
    with Registry(certificate) as registry, Server(lambda r: r.tunnel_to(registry)) as proxy:
        repair_with_unit(registry, {"HTTPS_PROXY": proxy.url}, env=certificate.trusted)
    assert [(seen.method, seen.path) for seen in proxy.requests] == [("CONNECT", registry.host)]


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_our_own_proxy_wins_over_the_units(repair_with_unit, variable):
    with Registry() as registry, Server(registry.serve) as ours, Server(registry.serve) as units:
        repair_with_unit(
            registry, {"HTTP_PROXY": units.url}, "--insecure", env={variable: ours.url}
        )
    assert ours.requests and units.requests == registry.requests == []


@pytest.mark.parametrize(
    ("of_unit", "ours", "is_exempt"),
    [
        ("other.invalid,127.0.0.1", None, True),
        ("{host}", None, True),
        ("127.0.0.1:1", None, False),
        ("other.invalid", "127.0.0.1", True),
        ("127.0.0.1", "other.invalid", False),
    ],
)
def test_a_host_is_exempt_from_the_units_proxy_by_our_no_proxy_or_else_by_its_own(
    repair_with_unit, of_unit, ours, is_exempt
):
    with Registry() as registry, Server(registry.serve) as proxy:
        variables = {"HTTP_PROXY": proxy.url, "NO_PROXY": of_unit.format(host=registry.host)}
        repair_with_unit(registry, variables, "--insecure", env={"NO_PROXY": ours})
    assert (bool(registry.requests), bool(proxy.requests)) == (is_exempt, not is_exempt)
