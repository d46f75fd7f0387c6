"""Repair against registries that are awkward, broken or behind a proxy."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from support.files import KIB, MIB, contents_of, write_at, zero
from support.registry import Registry, Server, make_certificate

HOLE = 256 * KIB
PAGE = b"<html>Sign in to use this network</html>"
HTML = {"Content-Type": "text/html"}


def with_a_hole(store, registry):
    model = registry.publish(store.add_model(host=registry.host, size=MIB))
    write_at(model.weights.path, 512 * KIB, bytes(HOLE))
    return model


@pytest.fixture
def model(store, registry):
    return with_a_hole(store, registry)


@pytest.fixture
def repair(blobcheck, store):
    return lambda *args, **options: blobcheck.report(
        "repair", store, "--insecure", *args, **options
    )


def assert_repaired(report, model):
    assert report.verdict == "clean", report.findings
    assert model.weights.path.read_bytes() == model.weights.data


def cause(report):
    assert report.verdict == "damaged"
    return report.finding("zero-ranges")["action"]


def too_much(request, data):
    asked = request.headers["Range"].replace("=", " ")
    request.reply(206, data * 2, {"Content-Range": f"{asked}/{len(data)}", "Content-Length": None})


BROKEN = {
    "lies": (lambda r, data: r.reply_with_range(data[::-1]), "wrong digest"),
    "lacks it": (lambda r, _: r.reply(404), "does not have"),
    "wants a login": (lambda r, _: r.reply(401, b"", {"WWW-Authenticate": "Basic"}), "private"),
    "sends a page": (lambda r, _: r.reply(200, PAGE, HTML), "web page"),
    "streams a page": (
        lambda r, _: r.reply(200, PAGE, HTML | {"Content-Length": None}),
        "web page",
    ),
    "offers too much": (lambda r, data: r.reply_with_range(data * 2), "should have 1048576"),
    "sends too much": (too_much, "more than the blob has"),
    "omits the range": (lambda r, data: r.reply(206, data), "Content-Range"),
    "stalls": (lambda r, data: r.reply_with_range(data, cut_at=9, stall=True), "stalled"),
    "keeps failing": (lambda r, _: r.reply(503, PAGE), "HTTP 503"),
    "loops": (lambda r, _: r.reply(307, b"", {"Location": r.path}), "redirected more than"),
    "leaves HTTP": (lambda r, _: r.reply(307, b"", {"Location": "none:/x"}), "not a valid HTTP"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_registry_is_named_changes_no_blob_and_a_later_repair_succeeds(
    repair, store, registry, model, fault
):
    answer, message = BROKEN[fault]
    before = contents_of(store.path / "blobs")
    registry.answer = lambda request: answer(request, model.weights.data)
    said = cause(repair("--stall-timeout", "200ms" if fault == "stalls" else "15s"))
    assert message in said and registry.host in said
    assert contents_of(store.path / "blobs") == before
    assert len(registry.requests) <= 11

    registry.answer = registry.serve
    assert_repaired(repair(), model)
    assert not list(store.path.glob(".blobcheck/work/*"))


def test_an_absent_registry_is_named_and_no_pull_is_advised(repair, store):
    model = store.add_model()
    write_at(model.weights.path, 0, bytes(8 * KIB))
    before = contents_of(store.path)
    report = repair()
    assert "connect" in cause(report) and "127.0.0.1:1/test/tiny" in cause(report)
    assert contents_of(store.path) == before
    assert report.commands == []


def test_a_registry_that_ignores_range_serves_all_holes_in_one_answer(repair, registry, model):
    write_at(model.weights.path, 0, bytes(8 * KIB))
    registry.answer = lambda request: request.reply(200, model.weights.data)
    assert_repaired(repair(), model)
    assert len(registry.requests) == 1


def test_after_each_dropped_connection_only_the_rest_is_fetched(repair, registry, model):
    registry.answer = lambda request: registry.serve(request, cut_at=32 * KIB)
    report = repair()
    assert_repaired(report, model)
    assert len(registry.requests) > 5
    assert report.store["bytes_fetched"] == registry.bytes_sent <= HOLE + 8 * KIB


def test_a_connection_that_stalls_once_is_replaced(repair, registry, model):
    registry.answer_first(1, lambda request: registry.serve(request, cut_at=9, stall=True))
    assert_repaired(repair("--stall-timeout", "500ms"), model)


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_waited_out(repair, registry, model, status):
    registry.answer_first(1, lambda request: request.reply(status, b"", {"Retry-After": 1}))
    assert_repaired(repair(), model)
    refused, served = registry.requests
    assert served.time - refused.time >= 1


def test_a_host_that_asks_for_a_long_wait_is_not_asked_for_the_next_blob(repair, registry, model):
    zero(model.template.path)
    registry.answer = lambda request: request.reply(429, b"", {"Retry-After": 3600})
    assert "wait 3600 s" in cause(repair())
    assert len(registry.requests) == 1


def test_a_host_that_lacks_one_blob_is_still_asked_for_the_others(repair, registry, model):
    zero(model.template.path)
    registry.answer_first(1, lambda request: request.reply(404))
    assert repair().blobs["damaged"] == 1


def guarded(registry, tokens, then):
    """An answer that asks for a token from `tokens`, and leaves those who have it to `then`."""
    challenge = f'Bearer realm="{tokens.url}/token",service="a b",scope="repository:test/tiny:pull"'

    def answer(request):
        if request.headers.get("Authorization") == "Bearer sesame":
            then(request)
        else:
            request.reply(401, b"{}", {"WWW-Authenticate": challenge})

    registry.answer = answer


def grant(request):
    request.reply(200, json.dumps({"token": "sesame"}).encode())


def test_one_token_serves_every_blob_and_does_not_follow_a_redirect_to_another_host(
    repair, registry, model
):
    zero(model.template.path)
    with Server(grant) as tokens, Server(registry.serve) as mirror:
        guarded(registry, tokens, lambda r: r.reply(307, b"", {"Location": mirror.url + r.path}))
        assert_repaired(repair(), model)
    (asked,) = tokens.requests
    query = parse_qs(urlsplit(asked.path).query)
    assert query == {"service": ["a b"], "scope": ["repository:test/tiny:pull"]}
    assert [seen.headers.get("Authorization") for seen in mirror.requests] == [None, None]


@pytest.mark.parametrize("status", [200, 301, 302, 303, 307, 308])
def test_an_empty_answer_with_a_location_is_followed(repair, registry, model, status):
    with Server(registry.serve) as mirror:
        registry.answer = lambda r: r.reply(status, b"", {"Location": mirror.url + r.path})
        assert_repaired(repair(), model)


def test_the_location_of_a_200_that_holds_the_blob_is_not_followed(repair, registry, model):
    registry.answer = lambda r: r.reply(
        200, model.weights.data, {"Location": registry.url + r.path}
    )
    assert_repaired(repair(), model)
    assert len(registry.requests) == 1


def test_a_token_follows_a_redirect_within_its_host(repair, registry, model):
    def moved(request):
        if request.path.endswith("?moved"):
            registry.serve(request)
        else:
            request.reply(302, b"", {"Location": request.path + "?moved"})

    with Server(grant) as tokens:
        guarded(registry, tokens, moved)
        assert_repaired(repair(), model)
    assert len(tokens.requests) == 1


def test_a_token_servers_retry_after_is_waited_out(repair, registry, model):
    with Registry() as tokens:
        tokens.serve = grant
        tokens.answer_first(1, lambda request: request.reply(429, b"", {"Retry-After": 1}))
        guarded(registry, tokens, registry.serve)
        assert_repaired(repair(), model)
    refused, granted = tokens.requests
    assert granted.time - refused.time >= 1


def test_a_redirect_from_tls_to_plain_http_is_followed_only_with_insecure(
    blobcheck, scratch, store
):
    certificate = make_certificate(scratch)
    with Registry(certificate) as registry, Server(registry.serve) as plain:
        model = with_a_hole(store, registry)
        registry.answer = lambda r: r.reply(307, b"", {"Location": plain.url + r.path})
        assert "--insecure" in cause(blobcheck.report("repair", store, env=certificate.trusted))
        assert plain.requests == []
        allowed = blobcheck.report("repair", store, "--insecure", env=certificate.trusted)
        assert_repaired(allowed, model)


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_plain_http_goes_through_the_proxy(repair, registry, model, variable):
    with Server(registry.serve) as proxy:
        assert_repaired(repair(env={variable: proxy.url}), model)
    assert registry.requests == []
    assert proxy.requests[0].path.startswith(f"{registry.url}/v2/")


@pytest.mark.parametrize("variable", ["no_proxy", "NO_PROXY"])
def test_no_proxy_exempts_a_host(repair, registry, model, variable):
    with Server(registry.serve) as proxy:
        assert_repaired(repair(env={"HTTP_PROXY": proxy.url, variable: "127.0.0.1"}), model)
    assert proxy.requests == []


@pytest.mark.parametrize("variable", ["https_proxy", "HTTPS_PROXY"])
def test_tls_goes_through_the_proxy_in_a_tunnel(blobcheck, scratch, store, variable):
    certificate = make_certificate(scratch)
    with Registry(certificate) as registry, Server(lambda r: r.tunnel_to(registry)) as proxy:
        model = with_a_hole(store, registry)
        env = certificate.trusted | {variable: proxy.url}
        assert_repaired(blobcheck.report("repair", store, env=env), model)
    assert [(seen.method, seen.path) for seen in proxy.requests] == [("CONNECT", registry.host)]
