"""Origins that refuse a request, or that a repair must not ask, and the advice that follows."""

import json
import socket
import threading

import pytest

from support.files import KIB, contents_of, invert_byte, zero
from support.watch import Watch


@pytest.fixture
def model(store, registry):
    made = registry.publish(store.add_model(host=registry.host))
    invert_byte(made.weights.path, 9 * KIB)
    return made


def action(report):
    (finding,) = (finding for finding in report.findings if "action" in finding)
    return finding["action"]


def rate_limited(seconds, status=429):
    return lambda request: request.reply(status, b"", {"RateLimit": f'"resolvers";r=0;t={seconds}'})


@pytest.mark.usefixtures("model")
def test_a_rate_limit_is_waited_out_and_the_wait_is_printed(blobcheck, store, registry):
    registry.answer_first(1, rate_limited(1))
    done = blobcheck.run("repair", store, "--insecure")
    refused, served = registry.requests
    assert (done.returncode, served.time - refused.time >= 1) == (0, True)
    assert f"waiting 1 s, as {registry.host}/test/tiny asks (HTTP 429)" in done.stderr


@pytest.mark.usefixtures("model")
def test_the_watch_logs_a_wait_of_305_s_and_can_be_stopped_in_it(blobcheck, store, registry):
    registry.answer = rate_limited(305)
    with Watch(blobcheck, store, "--repair", "--insecure") as watch:
        watch.wait_for_message("waiting 305 s")
    assert len(registry.requests) == 1


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize(("seconds", "options"), [(306, []), (200, ["--deadline", "100s"])])
def test_a_wait_past_305_s_or_the_deadline_is_not_begun(
    blobcheck, store, registry, seconds, options
):
    registry.answer = rate_limited(seconds)
    assert f"wait {seconds} s" in action(blobcheck.report("repair", store, "--insecure", *options))
    assert len(registry.requests) == 1


@pytest.mark.usefixtures("model")
def test_the_rate_limit_of_an_answer_that_is_no_429_is_not_waited_for(blobcheck, store, registry):
    registry.answer_first(1, rate_limited(200, status=503))
    done = blobcheck.run("repair", store, "--insecure")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("status", [401, 403])
def test_after_a_refused_login_a_pull_is_advised_only_once_the_blob_is_gone(
    blobcheck, store, registry, status
):
    registry.answer = lambda request: request.reply(status)
    before = contents_of(store.path / "blobs")
    report = blobcheck.report("repair", store, "--insecure")
    assert (report.commands, contents_of(store.path / "blobs")) == ([], before)
    assert any("--quarantine" in note for note in report.store["notes"])
    moved = blobcheck.report("repair", store, "--insecure", "--quarantine")
    assert [command[:2] for command in moved.commands] == [["ollama", "pull"]]


def hang_up_on_each_connection(listener):
    while True:
        try:
            connection, _ = listener.accept()
        except OSError:
            return
        with connection:
            connection.recv(64 * KIB)


@pytest.mark.usefixtures("model")
def test_a_registry_without_tls_gets_no_request_and_the_advice_is_insecure(
    blobcheck, store, registry
):
    report = blobcheck.report("repair", store)
    assert "plain HTTP" in action(report) and registry.requests == []
    assert report.commands == [["blobcheck", "repair", str(store.path), "--insecure"]]
    assert blobcheck.report(*report.commands[0][1:]).verdict == "clean"


def test_insecure_is_not_advised_for_a_server_that_hangs_up_in_the_handshake(blobcheck, store):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up_on_each_connection, args=(listener,), daemon=True).start()
        zero(store.add_model(host="{}:{}".format(*listener.getsockname())).weights.path)
        report = blobcheck.report("repair", store)
        listener.shutdown(socket.SHUT_RDWR)
    assert "--insecure" not in action(report) and report.commands == []


def mark_as_created(model):
    manifest = json.loads(model.manifest.read_text())
    manifest["layers"][0]["from"] = str(model.weights.path)
    model.manifest.write_text(json.dumps(manifest))


def test_only_a_repair_by_hand_asks_for_a_model_that_was_created_here(
    blobcheck, store, registry, model
):
    mark_as_created(model)
    with Watch(blobcheck, store, "--repair", "--insecure") as watch:
        watch.wait_for_message("created in this store")
    hook = blobcheck.report("prestart", store, "--strict", "--repair", "--insecure")
    assert "created in this store" in action(hook) and registry.requests == []
    assert blobcheck.report("repair", store, "--insecure").verdict == "clean"


def test_a_blob_that_a_created_model_shares_is_fetched_by_the_pulled_models_name(
    blobcheck, store, registry, model
):
    mark_as_created(store.add_model("a-secret", host=registry.host, weights=model.weights.data))
    invert_byte(model.weights.path)
    hook = blobcheck.report("prestart", store, "--strict", "--repair", "--insecure")
    assert hook.verdict == "clean"
    assert [seen.path for seen in registry.requests if "secret" in seen.path] == []
