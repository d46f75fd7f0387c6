"""Refs that the real hf cannot use are named, and those that it can are not."""

import subprocess

import pytest

from support import hub
from support.made_store import write
from support.needs import tool
from support.program import PATIENCE

OTHER = "ab" * 20
MISSPELT = {
    "line end": (f"{hub.COMMIT}\n".encode(), "a line end"),
    "windows line end": (f"{hub.COMMIT}\r\n".encode(), "a line end"),
    "blank": (f" {hub.COMMIT}".encode(), "blanks"),
    "upper case": (hub.COMMIT.upper().encode(), "upper case"),
    "mark": (hub.COMMIT.encode("utf-8-sig"), "a byte-order mark"),
    "utf-16": (f"{hub.COMMIT}\r\n".encode("utf-16"), "a byte-order mark and a line end"),
}


@pytest.fixture
def hf(blobcheck, scratch):
    """hf(*words) downloads from a loopback hub, and says whether that worked."""
    with hub.Hub() as server:

        def download(*words, offline=False):
            env = blobcheck.env | {"HF_ENDPOINT": server.url, "https_proxy": server.url}
            env |= {f"HF_HUB_DISABLE_{name}": "1" for name in ("UPDATE_CHECK", "TELEMETRY", "XET")}
            env["HF_HUB_OFFLINE"] = str(int(offline))
            command = [tool("hf"), "download", hub.REPO, *words, "--cache-dir", scratch / "a cache"]
            done = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE)
            return done.returncode == 0

        download.server = server
        yield download


@pytest.fixture
def repo(scratch):
    return scratch / "a cache/models--acme--tiny"


@pytest.mark.parametrize(("text", "cause"), MISSPELT.values(), ids=MISSPELT)
def test_a_misspelt_ref_fails_in_hf_until_the_notice_is_followed(blobcheck, hf, repo, text, cause):
    assert hf()
    write(repo / "refs/main", text)
    assert not hf("config.json", offline=True)
    report = blobcheck.report(repo.parent)
    message = report.finding("manifest-quirk")["message"]
    assert (report.verdict, cause in message) == ("clean", True)
    subprocess.run(message[message.index("printf") :], shell=True, check=True)
    assert hf("config.json", offline=True)
    assert blobcheck.report(repo.parent).findings == []


def test_a_nested_ref_is_named_only_if_it_has_no_snapshot(blobcheck, hf, repo):
    assert hf("--revision", "refs/pr/1")
    assert blobcheck.report(repo.parent).findings == []
    write(repo / "refs/refs/pr/1", OTHER)
    assert not hf("--revision", "refs/pr/1", offline=True)
    quirk = blobcheck.report(repo.parent).finding("manifest-quirk")
    assert quirk["path"].endswith("refs/refs/pr/1") and "no snapshot" in quirk["message"]


@pytest.mark.parametrize("had_snapshot", [False, True])
def test_the_ref_that_a_404_leaves_is_named_only_if_it_left_a_snapshot(
    blobcheck, hf, repo, had_snapshot
):
    assert not had_snapshot or hf()
    hf.server.answer = lambda request: request.reply(
        404, headers={"X-Repo-Commit": OTHER, "X-Error-Code": "EntryNotFound"}
    )
    assert not hf("absent.json")
    assert (repo / "refs/main").read_text() == OTHER
    kinds = [finding["kind"] for finding in blobcheck.report(repo.parent).findings]
    assert kinds == ["manifest-quirk"] * had_snapshot
