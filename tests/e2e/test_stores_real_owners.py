"""The real tools write a store, a blob is zeroed, and the printed advice makes it clean again."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support import hub
from support.files import KIB, contents_of, random_bytes, unpack_store, zero
from support.made_store import hex_of, write
from support.model_files import SHARDS, sharded
from support.needs import tool
from support.program import PATIENCE


class User:
    """Types commands, with blobcheck's home and environment."""

    def __init__(self, blobcheck):
        self.blobcheck = blobcheck

    def run(self, program, *args):
        path = self.blobcheck.binary if program == "blobcheck" else tool(program)
        settings = {"env": self.blobcheck.env, "cwd": self.blobcheck.scratch, "timeout": PATIENCE}
        done = subprocess.run([path, *args], capture_output=True, text=True, **settings)
        # blobcheck also exits with 1 when it has quarantined something.
        assert done.returncode in ((0, 1) if program == "blobcheck" else (0,)), done.stderr

    def follow(self, report, **blanks):
        assert report.commands
        for command in report.commands:
            for blank, value in blanks.items():
                command = [word.replace(blank, str(value)) for word in command]
            self.run(*command)

    def quarantine(self, root, blob):
        """Gives the report that moved the zeroed blob."""
        report = self.blobcheck.report(root, "--quarantine")
        assert "quarantined_to" in report.finding("zero-filled")
        assert not blob.exists()
        return report

    def sees_no_finding(self, root):
        return self.blobcheck.report(root).findings == []


@pytest.fixture
def user(blobcheck):
    return User(blobcheck)


@pytest.fixture
def served(blobcheck):
    """The hub is also the proxy for every other host, so that it would see any such request."""
    with hub.Hub() as server:
        blobcheck.env |= {"HF_ENDPOINT": server.url, "https_proxy": server.url}
        for feature in ("UPDATE_CHECK", "TELEMETRY", "XET"):
            blobcheck.env[f"HF_HUB_DISABLE_{feature}"] = "1"
        yield server
    assert [seen.path for seen in server.requests if seen.method == "CONNECT"] == []


@pytest.mark.parametrize("has_tree", [True, False])
def test_a_fetched_shard_lies_just_as_hf_leaves_it(user, served, scratch, has_tree):
    served.files = sharded()
    user.run("hf", "download", hub.REPO, "--cache-dir", scratch / "whole")
    user.run("hf", "download", hub.REPO, "--cache-dir", scratch / "part", "--exclude", SHARDS[1])
    whole, part = (scratch / name / "models--acme--tiny" for name in ("whole", "part"))
    for repo in () if has_tree else (whole, part):
        shutil.rmtree(repo / "trees")
    with hub.Hub(files=served.files) as served.storage:
        user.follow(user.blobcheck.report(part / "snapshots" / hub.COMMIT))
    assert contents_of(part) == contents_of(whole)


def weights_in(cache):
    return cache / "models--acme--tiny/snapshots" / hub.COMMIT / hub.WEIGHTS


def test_the_advised_repair_repairs_a_cache_that_hf_download_leaves_zeroed(user, served, scratch):
    cache = scratch / "cache"
    user.run("hf", "download", hub.REPO, "--cache-dir", cache)
    assert user.blobcheck.report(cache).blobs["verified"] == 2
    zero(weights_in(cache))
    user.run("hf", "download", hub.REPO, "--cache-dir", cache)

    report = user.quarantine(cache, weights_in(cache))
    assert [command[:2] for command in report.commands] == [["blobcheck", "repair"]]
    user.follow(report)
    assert weights_in(cache).read_bytes() == hub.FILES[hub.WEIGHTS]
    assert user.sees_no_finding(cache)


@pytest.mark.parametrize("has_links", [True, False])
def test_the_download_that_a_failed_repair_advises_repairs_a_cache(
    user, served, scratch, has_links
):
    cache = scratch / "cache"
    user.blobcheck.env["HF_HUB_DISABLE_SYMLINKS"] = "0" if has_links else "1"
    user.run("hf", "download", hub.REPO, "--cache-dir", cache)
    assert weights_in(cache).is_symlink() == has_links
    zero(weights_in(cache))
    served.answer = lambda request: request.reply(403)
    assert user.blobcheck.report("repair", cache, "--insecure").commands == []
    report = user.blobcheck.report("repair", cache, "--insecure", "--quarantine")
    served.answer = served.serve

    assert [command[0] for command in report.commands] == ["hf"]
    user.follow(report)
    assert weights_in(cache).read_bytes() == hub.FILES[hub.WEIGHTS]
    assert user.sees_no_finding(cache)


def test_the_advice_repairs_a_local_dir_though_the_cache_has_the_same_damage(user, served, scratch):
    cache, directory = user.blobcheck.home / ".cache/huggingface/hub", scratch / "model"
    user.run("hf", "download", hub.REPO)
    zero(weights_in(cache))
    user.run("hf", "download", hub.REPO, "--local-dir", directory)

    report = user.quarantine(directory, directory / hub.WEIGHTS)
    user.follow(report, **{"ORG/NAME": hub.REPO})
    assert (directory / hub.WEIGHTS).read_bytes() == hub.FILES[hub.WEIGHTS]
    assert user.sees_no_finding(directory)


@pytest.fixture
def source(blobcheck, scratch):
    # As root, skopeo would keep what it learns about blobs outside the test's directory.
    blobcheck.env["_CONTAINERS_ROOTLESS_UID"] = "65534"
    return f"oci:{unpack_store('oci-multiarch', scratch)}:multi"


def test_the_advised_copy_repairs_a_layout_that_skopeo_leaves_zeroed(user, source, scratch):
    layout = scratch / "layout"
    user.run("skopeo", "copy", "--all", source, f"oci:{layout}:v1")
    layer = next(layout.glob("blobs/sha256/4eaa*"))
    zero(layer)
    user.run("skopeo", "copy", "--all", source, f"oci:{layout}:v1")

    user.follow(user.quarantine(layout, layer), SOURCE=source)
    assert hex_of(layer.read_bytes()) == layer.name
    assert user.sees_no_finding(layout)


@pytest.mark.parametrize("options", [[], ["--preserve-digests"]])
def test_the_advised_copy_from_dockers_format_leaves_the_tag_as_it_was(
    user, source, scratch, options
):
    layout, docker = scratch / "layout", f"dir:{scratch}/docker"
    user.run("skopeo", "copy", "--override-arch", "amd64", "--format", "v2s2", source, docker)
    user.run("skopeo", "copy", *options, docker, f"oci:{layout}:v1")
    before = contents_of(layout)
    layer = next(layout.glob("blobs/sha256/4eaa*"))
    zero(layer)
    user.follow(user.quarantine(layout, layer), SOURCE=docker)
    assert contents_of(layout).items() >= before.items()


def test_the_advised_copy_repairs_a_zeroed_manifest_of_a_layout(user, source, scratch):
    layout = scratch / "layout"
    user.run("skopeo", "copy", "--all", source, f"oci:{layout}:v1")
    zero(next(layout.glob("blobs/sha256/8abe*")))
    user.follow(user.blobcheck.report(layout), SOURCE=source)
    assert user.sees_no_finding(layout)


@contextlib.contextmanager
def running_registry(storage, home):
    """Starts docker-registry on a free port, has skopeo allow it plain HTTP, and gives its host."""
    settings = (
        "version: 0.1\nhttp: {addr: '127.0.0.1:0'}\nstorage:\n"
        f"  filesystem: {{rootdirectory: '{storage}'}}\n  cache: {{blobdescriptor: inmemory}}\n"
    )
    command = [tool("docker-registry"), "serve", write(home / "registry.yml", settings)]
    log = home / "registry.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (found := re.search(r"listening on (127\.0\.0\.1:\d+)", log.read_text())):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            insecure = f'[[registry]]\nlocation = "{found[1]}"\ninsecure = true\n'
            write(home / ".config/containers/registries.conf", insecure)
            yield found[1]
        finally:
            server.kill()


@pytest.fixture
def storage(user, source, scratch):
    """A registry's storage with one image, while the registry is stopped."""
    with running_registry(scratch / "storage", user.blobcheck.home) as host:
        user.run("skopeo", "copy", "--all", source, f"docker://{host}/acme/img:v1")
    assert user.blobcheck.report(scratch / "storage").models == {"acme/img:v1": "ok"}
    return scratch / "storage"


def test_a_restart_and_the_advised_push_repair_a_registry(user, source, storage):
    layer = next(storage.glob("docker/registry/v2/blobs/sha256/4e/*/data"))
    zero(layer)
    report = user.quarantine(storage, layer)
    assert "Restart the registry" in report.store["advice"][0]["note"]
    with running_registry(storage, user.blobcheck.home) as host:
        user.follow(report, SOURCE=source, REGISTRY=host)
    assert hex_of(layer.read_bytes()) == layer.parent.name
    assert user.sees_no_finding(storage)


def test_the_advice_repairs_a_registrys_manifest_which_a_push_does_not(
    user, source, storage, scratch
):
    zero(next(storage.glob("docker/registry/v2/blobs/sha256/8a/*/data")))
    user.run("skopeo", "copy", "--all", "--preserve-digests", source, f"dir:{scratch}/copy")
    with running_registry(storage, user.blobcheck.home) as host:
        user.run("skopeo", "copy", "--all", source, f"docker://{host}/acme/img:v1")
        report = user.blobcheck.report(storage)
        assert report.faults == ["zero-filled"]
        user.follow(report, SOURCE=source, REGISTRY=host, COPY=scratch / "copy")
    assert user.sees_no_finding(storage)


def test_the_advised_fetch_repairs_a_git_lfs_object(user, scratch):
    work, remote, data = scratch / "work", scratch / "remote.git", random_bytes(64 * KIB)
    user.blobcheck.env["PATH"] += os.pathsep + str(Path(tool("git-lfs")).parent)
    write(user.blobcheck.home / ".gitconfig", "[user]\nname = test\nemail = test@example.org\n")
    write(work / "model.bin", data)
    user.run("git", "init", "--bare", remote)
    for step in (
        "init",
        "lfs install --local",
        "lfs track *.bin",
        "add .",
        "commit -m model",
        f"remote add origin {remote.as_uri()}",
        "push origin HEAD",
    ):
        user.run("git", "-C", work, *step.split())
    (blob,) = work.glob(".git/lfs/objects/*/*/*")
    blob.unlink()  # It may be a hard link to the remote's.
    blob.write_bytes(bytes(len(data)))

    user.follow(user.quarantine(work, blob))
    assert blob.read_bytes() == data
    assert user.sees_no_finding(work)
