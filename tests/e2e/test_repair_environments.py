"""Repair amid what real hubs, registries, shared caches and pools do."""

import json
import os
import shutil
import stat
import subprocess
import time

import pytest

from support.files import GIB, KIB, MIB, contents_of, give_to, random_bytes, write_at, zero
from support.hub import Hub
from support.model_files import SHARDS, Cache, sharded
from support.needs import needs_root, tool
from support.ollama_store import Store
from support.program import NOBODY
from support.registry import Registry, Server

WEIGHTS = "weights.bin"
FILES = {WEIGHTS: random_bytes(MIB)}
MANIFEST_TYPE = "application/vnd.docker.distribution.manifest.v2+json"


@pytest.fixture
def model(store, registry):
    return registry.publish(store.add_model(host=registry.host))


@pytest.fixture
def hub(blobcheck):
    with Hub(files=FILES) as server:
        blobcheck.env["HF_ENDPOINT"] = server.url
        yield server


@pytest.fixture
def cache(scratch):
    made = Cache(scratch / "hub", FILES)
    zero(made.blob(WEIGHTS))
    return made


@pytest.fixture
def repair(blobcheck):
    return lambda *args, **options: blobcheck.report("repair", *args, "--insecure", **options)


def action(report):
    assert report.verdict == "damaged"
    (said,) = {finding["action"] for finding in report.findings if finding.get("action")}
    return said


def tokens_seen_by(server):
    return [seen.headers["Authorization"] for seen in server.requests]


def keep_silent(request):
    request.server.closing.wait()


# Slow hosts

IMPATIENT = ("--stall-timeout", "100ms", "--first-byte-timeout", "100ms")


@pytest.mark.parametrize("late_part", ["headers", "body"])
def test_a_first_byte_may_take_longer_than_a_stall(repair, store, registry, model, late_part):
    def late(request):
        if late_part == "headers":
            time.sleep(1.5)
            registry.serve(request)
        else:
            request.reply(200, headers={"Content-Length": len(model.config.data)})
            time.sleep(1.5)
            request.wfile.write(model.config.data)

    zero(model.config.path)
    registry.answer = late
    assert repair(store, "--stall-timeout", "100ms").verdict == "clean"
    assert len(registry.requests) == 1


def test_a_longer_stall_timeout_holds_for_the_first_byte_too(repair, store, registry, model):
    zero(model.config.path)
    registry.answer = lambda request: (time.sleep(1.5), registry.serve(request))
    assert repair(store, "--first-byte-timeout", "100ms").verdict == "clean"


def test_a_first_byte_that_never_comes_is_reported_with_its_option(repair, store, registry, model):
    zero(model.config.path)
    registry.answer = keep_silent
    assert "--first-byte-timeout" in action(repair(store, *IMPATIENT))
    assert len(registry.requests) == 2


@pytest.mark.parametrize("fault", ["stalls", "is in storage that is down"])
def test_one_slow_blob_does_not_write_off_its_host(repair, store, registry, model, fault):
    def answer(request):
        if request.path != registry.requests[0].path:
            registry.serve(request)
        elif fault == "stalls":
            registry.serve(request, cut_at=1, stall=True)
        else:
            request.reply(307, headers={"Location": storage.url})

    for blob in (model.config, model.weights, model.template):
        zero(blob.path)
    registry.answer = answer
    with Server(lambda request: setattr(request, "close_connection", True)) as storage:
        assert repair(store, "--stall-timeout", "100ms").blobs["damaged"] == 1


def test_a_host_is_written_off_after_three_silent_blobs(repair, store, registry):
    for name in "abcde":
        zero(store.add_model(name, host=registry.host).config.path)
    registry.answer = keep_silent
    assert repair(store, *IMPATIENT).blobs["damaged"] == 5
    assert len({seen.path for seen in registry.requests}) == 3


# The hub's token and switches


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_token_is_tried_once_and_blocks_no_public_file(repair, hub, cache, status):
    cache.blob(WEIGHTS).write_bytes(FILES[WEIGHTS])
    for offset in (0, 900 * KIB):
        write_at(cache.blob(WEIGHTS), offset, bytes(8 * KIB))
    hub.answer = lambda r: r.reply(status) if r.headers["Authorization"] else hub.serve(r)
    assert repair(cache, env={"HF_TOKEN": "expired"}).verdict == "clean"
    assert tokens_seen_by(hub) == ["Bearer expired", None, None]


def test_a_refusal_with_the_token_and_without_it_is_reported_as_both(repair, hub, cache):
    hub.answer = lambda request: request.reply(401)
    said = action(repair(cache, env={"HF_TOKEN": "made-up"}))
    assert "your token" in said and "without it" in said and "made-up" not in said
    assert "token" not in action(repair(cache))


def test_after_a_403_from_the_cdn_the_file_is_resolved_again(blobcheck, hub, cache):
    with Registry() as hub.storage:
        hub.storage.serve = lambda request: request.reply_with_range(FILES["weights.bin"])
        hub.storage.answer_first(2, lambda request: request.reply(403))
        assert blobcheck.report("repair", cache, "--insecure").verdict == "clean"
    assert len(hub.requests) == 3


def test_a_403_from_the_hub_itself_is_not_retried(blobcheck, hub, cache):
    hub.answer = lambda request: request.reply(403)
    said = action(blobcheck.report("repair", cache, "--insecure"))
    assert "private" in said and "gated" not in said
    assert len(hub.requests) == 1


@pytest.mark.parametrize(("token", "remedy"), [(None, "HF_TOKEN"), ("made-up", "your token")])
def test_a_gated_repository_is_recognised_with_what_to_do(blobcheck, hub, cache, token, remedy):
    hub.answer = lambda request: request.reply(
        403 if request.headers["Authorization"] else 401, b"", {"X-Error-Code": "GatedRepo"}
    )
    report = blobcheck.report("repair", cache, "--insecure", env={"HF_TOKEN": token})
    assert all(words in action(report) for words in ("gated", "Request access", remedy))
    assert report.commands == []


def test_a_refusal_by_the_hubs_storage_is_retried_and_not_blamed_on_the_token(repair, hub, cache):
    with Server(lambda request: request.reply(403)) as hub.storage:
        said = action(repair(cache, env={"HF_TOKEN": "made-up"}))
    assert hub.storage.host in said and "token" not in said and "private" not in said
    assert tokens_seen_by(hub) == ["Bearer made-up"] * 5


@pytest.mark.parametrize(("value", "sent"), [("1", None), ("Yes", None), ("0", "Bearer made-up")])
def test_the_token_stays_home_only_if_its_switch_is_on(repair, hub, cache, value, sent):
    env = {"HF_TOKEN": "made-up", "HF_HUB_DISABLE_IMPLICIT_TOKEN": value}
    assert repair(cache, env=env).verdict == "clean"
    assert set(tokens_seen_by(hub)) == {sent}


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
@pytest.mark.parametrize(
    ("variable", "value"),
    [("HF_HUB_OFFLINE", "1"), ("HF_HUB_OFFLINE", "True"), ("TRANSFORMERS_OFFLINE", "on")],
)
def test_an_offline_switch_keeps_repair_off_the_hub_and_is_named(
    repair, hub, cache, variable, value, options
):
    assert variable in action(repair(cache, *options, env={variable: value}))
    assert hub.requests == []


def test_an_offline_hub_is_not_asked_for_a_digest(repair, scratch, hub):
    cache = Cache(scratch / "hub", sharded(), has_tree=False)
    cache.forget(SHARDS[1])
    assert "HF_HUB_OFFLINE" in action(repair(cache, env={"HF_HUB_OFFLINE": "1"}))
    assert hub.requests == []


@pytest.mark.parametrize("value", ["0", "no", "2"])
def test_any_other_value_leaves_the_hub_in_reach(repair, hub, cache, value):
    env = {"HF_HUB_OFFLINE": value, "TRANSFORMERS_OFFLINE": "1"}
    assert repair(cache, env=env).verdict == "clean"


def test_an_offline_hub_rules_out_no_other_source(repair, scratch, hub, cache, store, model):
    zero(model.weights.path)
    backup = Cache(scratch / "backup", FILES)
    report = repair(cache, store, "--from", backup, env={"HF_HUB_OFFLINE": "1"})
    assert (report.verdict, hub.requests) == ("clean", [])


# Sizes and ranges


def refusing_past_the_end(tells_size):
    def answer(request, data):
        if int(request.headers["Range"][6:].partition("-")[0]) < len(data):
            request.reply_with_range(data)
        else:
            request.reply(416, b"", {"Content-Range": tells_size and f"bytes */{len(data)}"})

    return answer


SERVERS = {
    "tells the size in a 416": refusing_past_the_end(True),
    "sends a bare 416": refusing_past_the_end(None),
    "ignores Range": lambda r, data: r.reply(200, data),
    "tells no length": lambda r, data: r.reply(200, data, {"Content-Length": None}),
}


@pytest.mark.parametrize(
    ("server", "size"),
    [(server, 480 * KIB) for server in SERVERS]
    + [(server, size) for server in list(SERVERS)[:3] for size in (0, 2 * MIB)],
)
def test_a_source_whose_own_copy_has_another_size_is_blamed(repair, hub, cache, server, size):
    cache.blob(WEIGHTS).write_bytes(FILES[WEIGHTS][: 480 * KIB])
    hub.answer = lambda request: SERVERS[server](request, (FILES[WEIGHTS] * 2)[:size])
    said = action(repair(cache))
    assert f"too {'short' if size < MIB else 'long'}: it has {size} bytes" in said
    assert len(hub.requests) <= 2


def test_no_range_is_longer_than_a_gibibyte(repair, store, registry, model):
    manifest = json.loads(model.manifest.read_text())
    manifest["layers"][0]["size"] = GIB + MIB
    model.manifest.write_text(json.dumps(manifest))
    model.weights.path.unlink()
    registry.answer = lambda request: request.reply(404)
    repair(store)
    assert [seen.headers["Range"] for seen in registry.requests] == [f"bytes=0-{GIB - 1}"]


# Manifest blobs


@pytest.fixture(params=["linked and listed", "only listed"])
def manifest_blob(request, store, registry, model):
    """Zeroed, and served only by its tag."""
    blob = store.add_blob(model.manifest.read_bytes())
    if request.param == "linked and listed":
        tag = store.path / "manifests-v2" / registry.host.replace(":", "%3A") / "test/tiny/latest"
        tag.parent.mkdir(parents=True)
        tag.symlink_to(os.path.relpath(blob.path, tag.parent))
    listing = json.loads(blob.data)
    listing["layers"] += [
        {"mediaType": MANIFEST_TYPE, "digest": blob.digest, "size": len(blob.data)}
    ]
    model.manifest.write_text(json.dumps(listing))
    del registry.files[f"/v2/test/tiny/manifests/{blob.digest}"]
    zero(blob.path)
    return blob


def test_a_manifest_blob_is_fetched_by_its_tag(repair, store, manifest_blob):
    assert repair(store).finding("zero-filled")["role"] == "manifest"
    assert manifest_blob.path.read_bytes() == manifest_blob.data


@pytest.mark.parametrize("change", [bytes.upper, lambda data: data + b"\n"])
def test_a_tag_that_has_moved_is_reported_and_changes_nothing(
    repair, store, registry, manifest_blob, change
):
    registry.files["/v2/test/tiny/manifests/latest"] = change(manifest_blob.data)
    before = contents_of(store.path)
    assert "points to a different manifest" in action(repair(store))
    assert contents_of(store.path) == before


def test_no_other_blob_is_asked_for_by_tag(repair, store, registry, model):
    zero(model.config.path)
    registry.files.clear()
    repair(store)
    assert [seen.path.split("/")[-2] for seen in registry.requests] == ["blobs"]


# Stores that a group shares

TEAM = 61000
ANN, BOB = ({"user": user, "group": user, "extra_groups": [TEAM]} for user in (61001, 61002))
ROOT_USER = {}


def hand_to_team(directory, mode):
    for path in (directory, *directory.rglob("*")):
        os.chown(path, ANN["user"], TEAM, follow_symlinks=False)
        if not path.is_symlink():
            path.chmod(mode if path.is_dir() else mode & 0o666)


def own_entries(directory):
    (own,) = directory.rglob(".blobcheck")
    return [path for path in (own, *own.rglob("*")) if path.suffix != ".blob"]


@needs_root
@pytest.mark.parametrize("first", [ANN, BOB, ROOT_USER], ids=["owner", "member", "root"])
@pytest.mark.parametrize("mode", [0o2775, 0o770], ids=oct)
@pytest.mark.parametrize("umask", [0o022, 0o077], ids=oct)
def test_after_one_users_repair_another_can_check_repair_and_purge(
    blobcheck, repair, hub, cache, first, mode, umask
):
    hand_to_team(cache.path, mode)
    second = ANN if first == BOB else BOB
    for user in (first, second):
        assert blobcheck.report(cache, "--no-state", **user).verdict == "damaged"
        assert repair(cache, "--no-state", umask=umask, **user).verdict == "clean"
        zero(cache.blob(WEIGHTS))
    for path in own_entries(cache.path):
        assert (path.stat().st_gid, path.stat().st_mode & 0o062) == (TEAM, 0o060), path
    assert blobcheck.run("quarantine", "purge", cache, "--yes", **second).returncode == 0
    assert not list(cache.path.rglob("*.blob"))


@needs_root
def test_a_directory_and_a_blob_that_were_missing_are_open_to_the_group(
    blobcheck, repair, store, model
):
    shutil.rmtree(store.path / "blobs")
    hand_to_team(store.path, 0o770)
    assert repair(store, "--no-state", umask=0o077, **BOB).verdict == "clean"
    zero(model.weights.path)
    assert repair(store, "--no-state", umask=0o077, **ANN).blobs["damaged"] == 0
    assert blobcheck.report(store, "--no-state", **BOB).verdict == "clean"


@needs_root
@pytest.mark.parametrize(("before", "after"), [(0o755, 0o775), (0o700, 0o700)], ids=oct)
def test_a_directory_of_ours_that_is_in_use_is_opened_to_the_group_unless_it_is_private(
    repair, hub, cache, before, after
):
    own = cache.repo / ".blobcheck"
    (own / "quarantine").mkdir(parents=True)
    hand_to_team(cache.path, 0o775)
    own.chmod(before)
    assert repair(cache, "--no-state", **ANN).verdict == "clean"
    assert stat.S_IMODE(own.stat().st_mode) == after


@needs_root
@pytest.mark.parametrize("mode", [0o2755, 0o700, 0o1777], ids=oct)
def test_nothing_is_opened_up_in_a_store_that_no_group_shares(repair, hub, cache, mode):
    hand_to_team(cache.path, mode)
    assert repair(cache, "--no-state", umask=0o077, **ANN).verdict == "clean"
    assert {path.stat().st_mode & 0o077 for path in own_entries(cache.path)} == {0}


def test_state_and_reports_keep_to_the_umask_in_a_shared_directory(repair, scratch, hub, cache):
    shared = scratch / "shared"
    (shared / "old-state").mkdir(parents=True)
    for directory in (shared, shared / "old-state"):
        directory.chmod(0o775)
    for state in ("old-state", "new/state"):
        options = ("--state-dir", shared / state, "--report", shared / "report.json")
        zero(cache.blob(WEIGHTS))
        repair(cache, *options, umask=0o077)
    made = set(shared.rglob("*")) - {shared / "old-state"}
    assert len(made) > 1 and {path.stat().st_mode & 0o077 for path in made} == {0}


# Pools

# By file, as they come, and by path.
INODE_NUMBERS = ["use_ino", "cache.files=off", "use_ino,inodecalc=path-hash"]


@pytest.fixture
def pool(scratch, mount):
    """pool(options) joins the branches `full` and `roomy`. New directories go to `roomy`."""
    path = scratch / "pool"
    branches = mount(scratch / "full", "size=4m"), mount(scratch / "roomy", "size=16m")

    def join(options="use_ino"):
        path.mkdir()
        options = f"category.create=epmfs,minfreespace=1K,allow_other,{options}"
        command = [tool("mergerfs"), "-o", options, ":".join(map(str, branches)), path]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            pytest.skip(f"needs FUSE: {done.stderr.strip()}")
        return path

    yield join
    subprocess.run(["umount", "--lazy", path], capture_output=True)


@pytest.fixture
def pooled_model(scratch, registry, pool):
    """Its store is on both branches, and its zeroed weights on the full one."""
    made = Store(scratch / "full/models").add_model(host=registry.host)
    zero(registry.publish(made).weights.path)
    (scratch / "roomy/models").mkdir()
    for branch in ("full", "roomy"):
        give_to(NOBODY, scratch / branch / "models")
    return made


@pytest.mark.parametrize("options", INODE_NUMBERS)
@pytest.mark.parametrize("unprivileged", [False, True])
def test_repair_on_a_pool_repairs_the_blob_and_keeps_the_very_file_that_was_damaged(
    repair, scratch, pool, pooled_model, options, unprivileged
):
    inode = pooled_model.weights.path.stat().st_ino
    store = pool(options) / "models"
    report = repair(store, "--no-state", unprivileged=unprivileged)
    assert report.verdict == "clean", report.findings
    assert (store / pooled_model.weights.name).read_bytes() == pooled_model.weights.data
    (kept,) = scratch.glob("full/models/.blobcheck/quarantine/*.blob")
    assert kept.stat().st_ino == inode
    for directory in (*scratch.glob("full/models/**"), *scratch.glob("roomy/models/**")):
        assert (directory.stat().st_uid, stat.S_IMODE(directory.stat().st_mode)) == (NOBODY, 0o755)


@pytest.mark.parametrize("options", INODE_NUMBERS)
def test_quarantine_restore_and_purge_work_on_a_pool(blobcheck, pool, pooled_model, options):
    store, weights = pool(options) / "models", pooled_model.weights
    inode = weights.path.stat().st_ino
    blobcheck.report(store, "--quarantine")
    assert not weights.path.exists()
    assert blobcheck.run("quarantine", "restore", store, weights.digest).returncode == 0
    assert weights.path.stat().st_ino == inode
    blobcheck.report(store, "--quarantine")
    assert blobcheck.run("quarantine", "purge", store, "--yes").returncode == 0
    assert not list(store.rglob(f"{weights.path.name}*"))


def test_a_pool_that_hides_its_branches_is_named_with_a_cure_that_works(repair, pool, pooled_model):
    store = pool("use_ino,xattr=noattr") / "models"
    before = contents_of(store / "blobs")
    assert "ignorepponrename=true" in action(repair(store))
    assert contents_of(store / "blobs") == before
    subprocess.run(["umount", "--lazy", store.parent], check=True)
    store.parent.rmdir()
    pool("use_ino,xattr=noattr,ignorepponrename=true")
    assert repair(store).verdict == "clean"
