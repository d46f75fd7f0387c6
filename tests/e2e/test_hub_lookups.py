"""Asking a publisher for digests, when it pages, moves, refuses or misbehaves."""

import json
import shutil
import subprocess

import pytest

from support.files import MIB, invert_byte, write_at
from support.model_files import gguf, make_directory, make_old, safetensors
from support.needs import tool
from support.publishers import REPO, Civitai, HuggingFace, reply_with_json

WEIGHTS = "model.gguf"
FILES = {WEIGHTS: gguf(), "sub dir/b.safetensors": safetensors(), "config.json": b"{}"}


@pytest.fixture
def hub(blobcheck):
    with HuggingFace() as server:
        blobcheck.env |= server.env
        yield server


@pytest.fixture
def civitai(blobcheck):
    with Civitai() as server:
        blobcheck.env |= server.env
        yield server


@pytest.fixture
def directory(scratch, civitai):
    """Civitai is there, and knows none of these files."""
    make_directory(scratch / "plain", FILES)
    return scratch / "plain"


@pytest.fixture
def check(blobcheck, directory):
    def run(*options, repo=REPO, **env):
        return blobcheck.report(directory, "--repo", repo, "--insecure", *options, env=env)

    return run


def is_verified(report):
    return report.verdict == "clean" and report.blobs["verified"] >= 2 and report.faults == []


def reason_in(report):
    """Why nothing could be verified."""
    assert set(report.faults) <= {"no-digest"}
    assert report.blobs["verified"] == 0
    return " ".join(f["message"] for f in report.findings if f["kind"] == "no-digest")


def test_the_real_client_downloads_from_the_test_hub_and_verifies_against_it(
    blobcheck, hub, scratch
):
    (scratch / "source").write_bytes(FILES[WEIGHTS])
    hub.commit(FILES | {WEIGHTS: scratch / "source"})
    hub.page_size = 2
    env = blobcheck.env | {f"HF_HUB_DISABLE_{x}": "1" for x in ("UPDATE_CHECK", "TELEMETRY", "XET")}
    env["https_proxy"] = hub.url  # So that it would see a request for any other host.
    local = scratch / "local"

    def hf(*words):
        command = [tool("hf"), *words, REPO, "--local-dir", local]
        return subprocess.run(command, env=env, capture_output=True, check=False).returncode

    assert hf("download") == 0
    assert {name: (local / name).read_bytes() for name in FILES} == FILES
    shutil.rmtree(local / ".cache")
    assert hf("cache", "verify") == 0
    invert_byte(local / WEIGHTS, 5000)
    assert hf("cache", "verify") == 1
    assert [seen for seen in hub.requests if seen.method == "CONNECT"] == []


def test_one_request_verifies_all_files_of_a_repo(check, hub):
    hub.commit(FILES)
    assert is_verified(check())
    assert hub.paths == [f"/api/models/{REPO}/revision/main?blobs=true"]


@pytest.mark.parametrize("repo", ["datasets/acme/tiny", "spaces/acme/tiny", REPO])
def test_a_revision_with_a_slash_is_found_in_a_repo_of_any_type(check, hub, repo):
    hub.commit(FILES, repo, "refs/pr/1")
    assert is_verified(check(repo=f"{repo}@refs/pr/1"))


def test_the_pages_of_the_tree_stand_in_for_a_listing_without_digests(check, hub):
    commit = hub.commit(FILES)
    hub.lists_digests, hub.page_size = False, 1
    assert is_verified(check())
    assert sum(f"/tree/{commit}" in path for path in hub.paths) == 4


def test_a_renamed_repo_is_followed_with_the_token(check, hub):
    hub.commit(FILES, "acme/new")
    hub.renamed[REPO] = "acme/new"
    hub.private.add("acme/new")
    assert is_verified(check(HF_TOKEN=hub.token))


@pytest.mark.parametrize("kind", ["gated", "private"])
def test_a_closed_repo_says_how_to_get_in_and_opens_to_the_token(check, hub, civitai, kind):
    hub.commit(FILES)
    getattr(hub, kind).add(REPO)
    said = json.dumps(check().findings)
    assert kind in said
    assert "HF_TOKEN" in said
    assert is_verified(check(HF_TOKEN=hub.token))
    assert civitai.tokens == set()


def test_an_absent_revision_is_named(check, hub):
    hub.commit(FILES)
    assert f"{REPO} has no revision v9" in reason_in(check(repo=f"{REPO}@v9"))


def test_a_listing_of_another_commit_than_was_asked_for_is_refused(check, hub):
    commit = hub.commit(FILES)
    hub.branches[REPO, "a" * 40] = commit
    assert "another commit" in reason_in(check(repo=f"{REPO}@{'a' * 40}"))
    assert is_verified(check(repo=f"{REPO}@{commit}"))


@pytest.mark.parametrize(("later", "kind"), [(30, "outdated"), (31, "differs")])
def test_the_history_is_paged_through_for_thirty_commits(check, hub, later, kind):
    hub.commit(FILES)
    for seed in range(1, later + 1):
        hub.commit(FILES | {WEIGHTS: gguf(100 * seed, size=4096)})
    hub.page_size = 7
    assert check().finding(kind)["path"] == WEIGHTS
    listings = [path for path in hub.paths if path.startswith("/api/")]
    assert len(listings) == len(set(listings))


def test_a_rate_limit_is_waited_for(check, hub):
    hub.commit(FILES)
    hub.rate_limited = 1
    assert is_verified(check())
    assert len(hub.requests) == 2


def test_a_rate_limit_too_long_to_wait_for_is_reported_after_one_request(check, hub):
    hub.answer = lambda request: request.reply(429, headers={"RateLimit": '"api";r=0;t=9000'})
    assert "asks to wait 9000 s" in reason_in(check())
    assert len(hub.requests) == 1


def test_a_hub_that_is_ruled_out_is_not_asked(check, hub):
    hub.commit(FILES)
    assert "HF_HUB_OFFLINE" in reason_in(check(HF_HUB_OFFLINE="1"))
    assert hub.requests == []


def test_a_redirect_to_another_host_is_not_followed(check, hub):
    with HuggingFace() as other:
        other.commit(FILES)
        hub.answer = lambda r: r.reply(307, headers={"Location": other.url + r.path})
        assert "redirected to" in reason_in(check(HF_TOKEN=hub.token))
    assert other.requests == []


def with_tree(hub, link):
    """The listing is to be had only from a tree, whose every page has `link(request)`."""
    hub.commit(FILES)
    hub.lists_digests = False

    def answer(request):
        if "/tree/" in request.path:
            reply_with_json(request, [], {"Link": f'<{link(request)}>; rel="next"'})
        else:
            hub.serve(request)

    hub.answer = answer


def test_a_next_page_on_another_host_is_not_fetched(check, hub):
    with HuggingFace() as other:
        with_tree(hub, lambda request: other.url + request.path)
        assert "another host" in reason_in(check(HF_TOKEN=hub.token))
    assert other.requests == []


@pytest.mark.parametrize("is_circle", [True, False])
def test_pages_without_end_are_given_up(check, hub, is_circle):
    with_tree(hub, lambda request: request.path if is_circle else f"?page={len(hub.requests)}")
    assert "pages without end" in reason_in(check())
    assert len(hub.requests) == (2 if is_circle else 201)


def without_end(request):
    request.reply(200, b"[", {"Content-Length": None})
    while not request.server.closing.is_set():
        request.wfile.write(b" " * MIB)


BAD_REPLIES = {
    "is larger than": without_end,
    "larger than": lambda r: r.reply(200, b"[", {"Content-Length": 1 << 40}),
    "not usable JSON": lambda r: r.reply(200, b'{"sha": '),
    "nested too deeply": lambda r: r.reply(200, b"[" * 100_000),
    "web page": lambda r: r.reply(200, b"<html>", {"Content-Type": "text/html"}),
    "names no commit": lambda r: reply_with_json(r, {"sha": "../main", "siblings": []}),
}


@pytest.mark.parametrize("cause", BAD_REPLIES)
def test_a_bad_reply_is_reported_with_its_host_and_not_asked_for_again(check, hub, cause):
    hub.answer = BAD_REPLIES[cause]
    reason = reason_in(check())
    assert cause in reason
    assert hub.host in reason
    assert len(hub.requests) == 1


@pytest.mark.parametrize("piece", [None, 1, 8192], ids=["silent", "trickling", "slow"])
@pytest.mark.parametrize("command", ["check", "repair"])
def test_a_hub_that_never_finishes_costs_one_time_out(
    blobcheck, directory, civitai, piece, command
):
    def answer(request):
        if piece:
            request.reply(200, b"[", {"Content-Length": None})
        while not civitai.closing.wait(0.05):
            request.wfile.write(b" " * (piece or 0))

    civitai.answer = answer
    options = ["--online", "--insecure", "--stall-timeout", "0.3s"]
    report = blobcheck.report(command, directory, *options)
    assert "timed out" in reason_in(report)
    assert len(civitai.requests) == 1


@pytest.fixture
def holed(scratch, civitai):
    """A file from Civitai with a hole in it, beside its sidecar."""
    data = safetensors(size=MIB)
    version = civitai.publish({"other.gguf": gguf(), "style.safetensors": data})
    sidecar = json.dumps(version).encode()
    make_directory(scratch / "loras", {"style.safetensors": data, "style.civitai.info": sidecar})
    write_at(scratch / "loras/style.safetensors", 2 * MIB, bytes(MIB // 2))
    make_old(scratch / "loras/style.safetensors")  # Newer than its sidecar, it would be an edit.
    return scratch / "loras"


@pytest.mark.parametrize("token", [None, "other-token"])
@pytest.mark.parametrize(
    ("status", "cause"), [(401, "CIVITAI_TOKEN"), (403, "early access"), (410, "archived")]
)
def test_a_download_that_civitai_refuses_is_explained(
    blobcheck, civitai, holed, status, cause, token
):
    civitai.refusal = status
    env = {"CIVITAI_TOKEN": token}
    report = blobcheck.report("repair", holed, "--online", "--insecure", env=env)
    assert report.verdict == "damaged"
    assert cause in json.dumps(report.json)


def test_each_token_goes_only_to_its_own_hub(blobcheck, civitai, hub, holed):
    civitai.refusal = 401
    env = {"CIVITAI_TOKEN": civitai.token, "HF_TOKEN": "for-the-other"}
    assert blobcheck.report("repair", holed, "--online", "--insecure", env=env).verdict == "clean"
    assert civitai.tokens == {civitai.token}
    assert civitai.cdn.requests
    assert civitai.cdn.tokens | hub.tokens == set()
