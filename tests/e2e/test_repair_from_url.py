"""`--from URL`, with the servers that people already run."""

import base64
import contextlib
import json
import shutil
import socket
import subprocess
import sys
from urllib.parse import unquote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from support.files import KIB, MIB, decay, random_bytes, write_at, zero
from support.hub import Hub
from support.model_files import COMMIT, Cache, list_of, make_directory
from support.needs import tool
from support.registry import Registry, Server
from support.watch import Watch, wait_until

HOLE = 64 * KIB
ONLY_URLS = ("--offline", "--insecure")
PLAIN = {"sub dir/a #1 é.bin": random_bytes(MIB, 1), "b.bin": random_bytes(MIB, 2)}


@contextlib.contextmanager
def running(command_for_port):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()

    def is_listening():
        assert process.poll() is None, "it did not start"
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with subprocess.Popen(command_for_port(address[1]), env={}) as process:
        try:
            wait_until(is_listening)
            yield "http://{}:{}".format(*address)
        finally:
            process.kill()


@pytest.fixture
def served(scratch):
    return scratch / "served"


@pytest.fixture
def nginx(scratch, served):
    def command(port, settings):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {scratch}/nginx;" for kind in kinds)
        (scratch / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {scratch}/nginx.pid; events {{}}"
            f"http {{ access_log off; {temporary} default_type application/octet-stream;"
            f"server {{ listen 127.0.0.1:{port}; root {served}; autoindex on; {settings} }} }}"
        )
        return [tool("nginx"), "-e", "stderr", "-c", scratch / "nginx.conf"]

    return lambda settings="": running(lambda port: command(port, settings))


@pytest.fixture
def python_server(served):
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", served]
    return lambda: running(lambda port: [*command, str(port)])


@pytest.fixture
def model(store, served):
    """It has a hole, and `served` has an intact copy of its store."""
    model = store.add_model(size=4 * MIB)
    shutil.copytree(store.path, served)
    write_at(model.weights.path, MIB, bytes(HOLE))
    return model


@pytest.fixture
def repair(blobcheck, store):
    return lambda url, *args: blobcheck.report("repair", store, "--from", url, *ONLY_URLS, *args)


def serving(directory):
    def answer(request):
        path = directory / unquote(request.route).lstrip("/")
        request.reply_with_range(path.read_bytes()) if path.is_file() else request.reply(404)

    return Server(answer)


def assert_repaired(report, model):
    assert report.verdict == "clean", report.findings
    assert model.weights.path.read_bytes() == model.weights.data


def cause(report):
    assert report.verdict == "damaged"
    return report.finding("zero-ranges")["action"]


def test_nginx_with_a_copy_of_the_store_sends_little_more_than_the_hole(nginx, repair, model):
    with nginx() as url:
        report = repair(url)
    assert_repaired(report, model)
    assert report.store["bytes_fetched"] < 2 * HOLE


def test_pythons_server_works_though_it_has_no_ranges(python_server, repair, model):
    model.template.path.unlink()
    with python_server() as url:
        assert_repaired(repair(url + "/"), model)


def test_docker_registry_is_a_mirror_for_a_model_of_another_host(scratch, repair, model):
    def command(port):
        storage = {"filesystem": {"rootdirectory": str(scratch / "registry")}}
        settings = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}
        (scratch / "registry.yml").write_text(json.dumps(settings))
        return [tool("docker-registry"), "serve", scratch / "registry.yml"]

    send = build_opener(ProxyHandler({})).open
    with running(command) as url:
        with send(Request(f"{url}/v2/test/tiny/blobs/uploads/", method="POST")) as begun:
            place = f"{begun.headers['Location']}&digest={model.weights.digest}"
        octets = {"Content-Type": "application/octet-stream"}
        send(Request(place, model.weights.data, octets, method="PUT")).close()
        for spelling in (url, url + "/v2/"):
            write_at(model.weights.path, MIB, bytes(HOLE))
            report = repair(spelling, "--in-place")
            assert_repaired(report, model)
            assert report.store["bytes_fetched"] < 2 * HOLE


def test_a_copy_with_the_older_spelling_of_its_blobs_is_a_source(nginx, served, repair, model):
    (served / "blobs" / model.weights.path.name).rename(served / "blobs" / model.weights.digest)
    with nginx() as url:
        assert_repaired(repair(url), model)


def test_the_url_of_the_one_file_works_under_any_name(nginx, served, repair, model):
    (served / "my model.gguf").write_bytes(model.weights.data)
    with nginx() as url:
        assert_repaired(repair(url + "/my model.gguf"), model)


@pytest.mark.parametrize("server", ["nginx", "python_server"])
def test_plain_files_with_odd_names_are_repaired(request, blobcheck, scratch, served, server):
    make_directory(served / "copy", PLAIN)
    mine = make_directory(scratch / "mine", PLAIN | {"SHA256SUMS": list_of(PLAIN)})
    for name in PLAIN:
        decay(mine / name, 5000)
    with request.getfixturevalue(server)() as url:
        report = blobcheck.report("repair", mine, "--from", url + "/copy", *ONLY_URLS)
    assert report.verdict == "clean"
    assert {name: (mine / name).read_bytes() for name in PLAIN} == PLAIN


@pytest.mark.parametrize("copy_has", ["blobs", "snapshots"])
def test_a_cache_is_repaired_from_a_copy_with_or_without_its_symlinks(
    blobcheck, scratch, nginx, served, copy_has
):
    cache = Cache(scratch / "hub", PLAIN)
    shutil.copytree(cache.path, served, symlinks=copy_has == "blobs")
    if copy_has == "snapshots":
        shutil.rmtree(served / cache.repo.name / "blobs")
    for name in PLAIN:
        zero(cache.blob(name))
    with nginx("disable_symlinks on;") as url:
        assert blobcheck.report("repair", cache, "--from", url, *ONLY_URLS).verdict == "clean"


def test_a_hub_mirror_gets_no_token_and_only_the_first_blob_costs_a_guess(blobcheck, scratch):
    files = {"a.bin": random_bytes(MIB, 1), "b.bin": random_bytes(MIB, 2)}
    cache = Cache(scratch / "hub", files)
    for name in files:
        zero(cache.blob(name))
    with Hub(files=files) as mirror, Hub(files=files) as hub:
        mirror.answer = lambda r: (
            mirror.serve_file(r, files[r.route[-5:]])
            if f"/resolve/{COMMIT}/" in r.route
            else r.reply(404)
        )
        env = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_secret"}
        report = blobcheck.report("repair", cache, "--from", mirror.url, "--insecure", env=env)
    assert (report.verdict, hub.requests) == ("clean", [])
    assert not any("Authorization" in seen.headers for seen in mirror.requests)
    assert sum("/resolve/" not in seen.path for seen in mirror.requests) == 1


def test_a_login_and_a_query_are_used_and_never_printed(blobcheck, store, scratch, nginx, model):
    (scratch / "users").write_text("me:{PLAIN}pa@secret\n")
    settings = f"auth_basic x; auth_basic_user_file {scratch}/users;"
    with nginx(settings + "if ($arg_key != secret) { return 403; }") as url:
        good = url.replace("//", "//me:pa%40secret@") + "/?key=secret"
        runs = [
            (good, "--offline"),
            (good, "--dry-run"),
            (good.replace("pa%40", "wrong"), *ONLY_URLS),
        ]
        for args in runs:
            for form in ("text", "json"):
                done = blobcheck.run("repair", store, "--from", *args, "--format", form)
                assert done.returncode == 1 and url in done.stdout
                assert "secret" not in done.stdout + done.stderr
        assert "refused the login" in done.stdout
        done = blobcheck.run("repair", store, "--from", good, *ONLY_URLS)
    assert done.returncode == 0 and "secret" not in done.stdout + done.stderr


def test_a_login_follows_a_redirect_only_on_its_own_host(served, repair, model):
    def redirect(request):
        place = storage.url if request.route.startswith("/moved") else first.url + "/moved"
        request.reply(302, headers={"Location": place + request.route.removeprefix("/moved")})

    with serving(served) as storage, Server(redirect) as first:
        assert_repaired(repair(first.url.replace("//", "//me:pw@")), model)
    basic = "Basic " + base64.b64encode(b"me:pw").decode()
    assert [seen.headers["Authorization"] for seen in first.requests] == [basic, basic]
    assert not any("Authorization" in seen.headers for seen in storage.requests)


def test_plain_http_is_refused_and_the_advice_has_insecure(blobcheck, store, served, model):
    with serving(served) as server:
        report = blobcheck.report("repair", store, "--offline", "--from", server.url)
        assert "--insecure" in cause(report) and server.requests == []
        (command,) = report.commands
        assert_repaired(blobcheck.report(*command[1:]), model)


def test_a_server_that_answers_everything_with_a_page_is_reported_as_such(repair, model):
    page = b"<!DOCTYPE html><title>Index</title>"
    with Server(lambda r: r.reply(200, page, {"Content-Type": "text/html"})) as server:
        assert "web page" in cause(repair(server.url + "/models"))


def test_wrong_bytes_are_refused_and_the_origin_comes_next(blobcheck, store, registry, served):
    model = registry.publish(store.add_model(host=registry.host))
    shutil.copytree(store.path, served)
    zero(served / "blobs" / model.weights.path.name)
    zero(model.weights.path)
    with serving(served) as server:
        options = ("--from", server.url, "--insecure")
        offline = blobcheck.report("repair", store, *options, "--offline")
        assert "wrong digest" in offline.finding("zero-filled")["action"]
        assert registry.requests == []
        assert_repaired(blobcheck.report("repair", store, *options), model)


def test_neither_a_dry_run_nor_a_repair_with_a_local_copy_connects(served, repair, model):
    with serving(served) as server:
        assert server.url in cause(repair(server.url, "--dry-run"))
        assert_repaired(repair(server.url, "--from", served), model)
    assert server.requests == []


@pytest.mark.parametrize(
    "url",
    ["ftp://127.0.0.1/a", "http://", "http://127.0.0.1:99999/", "http://me:secret/x@127.0.0.1/"],
)
def test_a_wrong_url_is_a_usage_error(blobcheck, store, url):
    done = blobcheck.run("repair", store, "--from", url)
    assert done.returncode == 2 and "URL" in done.stderr and "secret" not in done.stderr


def test_parity_takes_what_it_lacks_from_the_url(blobcheck, store, served, repair, model):
    model.weights.path.write_bytes(model.weights.data)
    blobcheck.run("protect", store)
    write_at(model.weights.path, MIB, random_bytes(MIB, 9))
    with serving(served) as server:
        report = repair(server.url)
    assert_repaired(report, model)
    assert "from the --from URL" in report.finding("digest-mismatch")["action"]
    assert report.store["bytes_fetched"] < 2 * MIB


def test_an_unreadable_manifest_is_restored_from_the_url(served, repair, model):
    intact = model.manifest.read_bytes()
    zero(model.manifest)
    with serving(served) as server:
        assert_repaired(repair(server.url), model)
    assert model.manifest.read_bytes() == intact


def test_prestart_and_watch_take_a_url(blobcheck, store, served, model):
    with serving(served) as server:
        options = (store, "--repair", "--from", server.url, *ONLY_URLS)
        blobcheck.run("prestart", *options)
        assert model.weights.path.read_bytes() == model.weights.data
        zero(model.weights.path)
        with Watch(blobcheck, *options) as watch:
            watch.wait_for("repaired", model.weights.path)
    assert model.weights.path.read_bytes() == model.weights.data


@pytest.mark.parametrize(("uses", "redirects"), [(99, 1), (2, 3)])
def test_a_redirect_is_reused_until_it_expires(blobcheck, store, uses, redirects):
    def redirect(request):
        request.reply(302, headers={"Location": f"{storage.url}/{len(origin.requests)}"})

    def serve(request):
        if sum(seen.path == request.path for seen in storage.requests) > uses:
            request.reply(403)
        else:
            request.reply_with_range(model.weights.data)

    with Server(serve) as storage, Registry() as origin:
        origin.answer = redirect
        model = store.add_model(host=origin.host, size=8 * MIB)
        for place in range(1, 7):
            write_at(model.weights.path, place * MIB, bytes(HOLE))
        assert_repaired(blobcheck.report("repair", store, "--insecure"), model)
    assert len(origin.requests) == redirects
