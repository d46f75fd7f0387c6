"""How repair reads a registry's headers."""

import json

import pytest

from support.files import KIB, MIB, write_at
from support.registry import Server


@pytest.fixture
def model(store, registry):
    published = registry.publish(store.add_model(host=registry.host, size=MIB))
    write_at(published.weights.path, 512 * KIB, bytes(256 * KIB))
    return published


@pytest.mark.parametrize(("kibibytes", "verdict"), [(200, "clean"), (270, "damaged")])
def test_headers_are_taken_up_to_a_limit(blobcheck, store, registry, model, kibibytes, verdict):
    padding = {f"X-Padding-{number}": "x" * KIB for number in range(kibibytes)}
    registry.answer = lambda request: request.reply(200, model.weights.data, padding)
    assert blobcheck.report("repair", store, "--insecure").verdict == verdict


@pytest.mark.usefixtures("model")
def test_a_bearer_challenge_is_found_in_a_repeated_header(blobcheck, store, registry):
    with Server(lambda r: r.reply(200, json.dumps({"token": "sesame"}).encode())) as tokens:
        challenges = {
            "WWW-Authenticate": 'Basic realm="x"',
            "www-authenticate": f'Bearer realm="{tokens.url}/token?client=a"',
        }

        def answer(request):
            if request.headers.get("Authorization") == "Bearer sesame":
                registry.serve(request)
            else:
                request.reply(401, b"", challenges)

        registry.answer = answer
        assert blobcheck.report("repair", store, "--insecure").verdict == "clean"
    assert tokens.requests[0].path.startswith("/token?client=a&scope=repository")


@pytest.mark.usefixtures("model")
def test_a_check_advises_a_repair_without_libcurl_which_the_repair_loads(blobcheck, store):
    traced = {"LD_DEBUG": "files"}
    check = blobcheck.run("check", store, env=traced)
    assert " repair " in check.stdout
    assert "libcurl" not in check.stderr
    assert "libcurl" in blobcheck.run("repair", store, "--insecure", env=traced).stderr
