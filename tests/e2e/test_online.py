"""Plain files are compared with their publisher's, and only damaged copies are repaired."""

import json
import os
import shutil
import struct
import subprocess

import pytest

from support.files import KIB, MIB, contents_of, decay, invert_byte, random_bytes, write_at
from support.made_store import hex_of, write
from support.model_files import (
    SHARDS,
    WEB_PAGE,
    gguf,
    kinds_by_path,
    lfs_pointer,
    list_of,
    make_directory,
    safetensors,
    sharded,
    torch_zip,
)
from support.more_formats import MATRIX, float_weights, halves
from support.needs import tool
from support.publishers import REPO, Civitai, HuggingFace

ONLINE = ("--online", "--insecure")
FROM_REPO = ("--repo", REPO, "--insecure")
NAME = "m.safetensors"
WEIGHTS = float_weights(matrices=6)
START = KIB + 8
CONFIG = b'{"hidden_size": 4096, "model_type": "made-up"}\n'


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
def model(blobcheck, hub):
    """One published file, where LM Studio would put it."""
    hub.commit({NAME: WEIGHTS})
    return write(blobcheck.home / ".lmstudio/models" / REPO / NAME, WEIGHTS)


def spliced(data, offset, new):
    return data[:offset] + new + data[offset + len(new) :]


def test_nothing_is_sent_without_online_and_the_advice_leads_there(blobcheck, hub, model):
    report = blobcheck.report("--kind", "files")
    assert (report.faults, hub.paths) == (["no-digest"], [])
    for _ in ("without --insecure", "with it"):
        (command,) = report.commands
        report = blobcheck.report(*command[1:])
    assert (report.verdict, report.blobs["verified"]) == ("clean", 1)
    assert any(hub.host in note for note in report.store["notes"])
    assert report.store["bytes_read"] < 1.1 * len(WEIGHTS)
    assert (len(hub.paths), hub.cdn.bytes_sent) == (1, 0)


DAMAGE = {
    "one bit": (spliced(WEIGHTS, MIB, bytes([WEIGHTS[MIB] ^ 1])), "digest-mismatch"),
    "a hole": (spliced(WEIGHTS, MIB, bytes(128 * KIB)), "zero-ranges"),
    "noise": (spliced(WEIGHTS, MIB, random_bytes(128 * KIB)), "digest-mismatch"),
    "a bit of a name": (WEIGHTS.replace(b'"m1"', b'"l1"'), "digest-mismatch"),
    "a zeroed header": (spliced(WEIGHTS, 0, bytes(4 * KIB)), "zero-ranges"),
    "mostly zeros": (WEIGHTS[: 300 * KIB].ljust(len(WEIGHTS), b"\0"), "zero-ranges"),
    "cut": (WEIGHTS[:MIB], "truncated"),
    "cut in its header": (WEIGHTS[:100], "truncated"),
    "restarted": (WEIGHTS[: 300 * KIB] + WEIGHTS, "oversized"),
    "empty": (b"", "truncated"),
    "all zeros": (bytes(len(WEIGHTS)), "zero-filled"),
    "a web page": (WEB_PAGE, "truncated"),
    "a pointer": (lfs_pointer(WEIGHTS), "truncated"),
}


@pytest.mark.parametrize("how", DAMAGE)
def test_a_damaged_copy_is_damage_and_the_advice_repairs_it(blobcheck, model, how):
    data, kind = DAMAGE[how]
    write(model, data)
    report = blobcheck.report(model.parent, *ONLINE)
    assert (report.faults, model.read_bytes()) == ([kind], data)
    assert "modified" not in report.finding(kind)
    (command,) = report.commands
    repaired = blobcheck.report(*command[1:])
    assert (repaired.verdict, model.read_bytes()) == ("clean", WEIGHTS)
    assert (model.parent / repaired.finding(kind)["quarantined_to"]).read_bytes() == data


def test_a_hole_downloads_little_more_than_itself(blobcheck, hub, model):
    write_at(model, MIB, bytes(128 * KIB))
    report = blobcheck.report("repair", model, *ONLINE)
    assert model.read_bytes() == WEIGHTS
    assert report.store["bytes_fetched"] == hub.cdn.bytes_sent < 256 * KIB


def test_with_no_flag_damage_is_advised_to_be_repaired_online(blobcheck, model):
    os.truncate(model, MIB)
    assert [
        command[1] for command in blobcheck.report(model).commands if "--online" in command
    ] == ["repair"]


OWN_WORK = {
    "a fine-tune": WEIGHTS[:START] + halves(3 * MATRIX, seed=1),
    "one tuned tensor": spliced(WEIGHTS, START + 4 * MATRIX, halves(MATRIX // 2, seed=1)),
    "fewer tensors": float_weights(matrices=5),
    "another format": safetensors(),
}


@pytest.mark.parametrize("what", OWN_WORK)
def test_somebodys_own_model_under_the_published_name_differs_and_stays(blobcheck, model, what):
    write(model, OWN_WORK[what])
    before = contents_of(model.parent)
    for flags in ([], ["--revert"], ["--quarantine"]):
        assert blobcheck.report("repair", model.parent, *ONLINE, *flags).faults == ["differs"]
    assert contents_of(model.parent) == before


def test_a_truncated_fine_tune_is_not_completed_from_the_publisher(blobcheck, model):
    write(model, OWN_WORK["a fine-tune"][:MIB])
    assert blobcheck.report("repair", model, *ONLINE).faults == ["truncated"]
    assert model.stat().st_size == MIB


def test_an_older_upload_is_intact_and_a_damaged_one_is_repaired_to_its_own_commit(
    blobcheck, hub, model
):
    hub.commit({NAME: WEIGHTS, "README.md": b"later"})
    hub.commit({NAME: OWN_WORK["a fine-tune"]})
    report = blobcheck.report("repair", model, *ONLINE)
    assert (report.verdict, report.finding("outdated")["path"]) == ("clean", NAME)
    write_at(model, MIB, bytes(8 * KIB))
    assert blobcheck.report("repair", model, *ONLINE).verdict == "clean"
    assert model.read_bytes() == WEIGHTS


def test_an_absent_shard_comes_from_the_commit_of_the_others(blobcheck, hub, scratch):
    files = sharded()
    hub.commit(files)
    hub.commit(files | {name: safetensors(name + "2") for name in SHARDS})
    directory = make_directory(scratch / "m", files)
    (directory / SHARDS[0]).unlink()
    assert blobcheck.report("repair", directory, *FROM_REPO).verdict == "clean"
    assert (directory / SHARDS[0]).read_bytes() == files[SHARDS[0]]


@pytest.mark.parametrize("title", ["mine", "x" * 2000])
def test_an_edited_header_is_a_notice_and_is_never_repaired(blobcheck, model, title):
    edited = float_weights({"modelspec.title": title}, matrices=6)
    write(model, edited)
    report = blobcheck.report("repair", model, *ONLINE)
    assert (report.verdict, report.finding("edited")["path"], model.read_bytes()) == (
        "clean",
        NAME,
        edited,
    )


def test_a_gguf_whose_metadata_changed_in_place_is_neither_clean_nor_replaced(
    blobcheck, hub, scratch
):
    def with_number(number):
        key = struct.pack("<Q", 16) + b"a.key.of.sixteen" + struct.pack("<II", 4, number)
        return spliced(gguf()[:24], 16, b"\1") + key + gguf()[24:]

    hub.commit({"m.gguf": with_number(2)})
    path = write(scratch / "m/m.gguf", with_number(3))
    assert (
        "its metadata is not"
        in blobcheck.report("repair", path, *FROM_REPO).finding("differs")["message"]
    )


def test_a_file_that_was_published_broken_is_reported_so(blobcheck, hub, scratch):
    files = {
        "cut.safetensors": WEIGHTS[:MIB],
        "nan.safetensors": spliced(WEIGHTS, MIB, b"\xff" * 8),
    }
    hub.commit(files)
    report = blobcheck.report("repair", make_directory(scratch / "m", files), *FROM_REPO)
    assert (report.verdict, hub.cdn.bytes_sent) == ("clean", 0)
    assert "published broken" in report.finding("unloadable")["message"]
    assert "published with NaN" in report.finding("manifest-quirk")["message"]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (CONFIG.replace(b"4096", b"4097"), "differs"),
        (CONFIG.strip(), "differs"),
        (CONFIG + b"// mine", "differs"),
        (CONFIG[:20], "truncated"),
        (b"", "truncated"),
        (bytes(len(CONFIG)), "zero-filled"),
    ],
)
def test_a_configuration_is_repaired_only_if_it_cannot_be_an_edit(
    blobcheck, hub, scratch, data, kind
):
    hub.commit({NAME: WEIGHTS, "config.json": CONFIG})
    directory = make_directory(
        scratch / "m", {NAME: WEIGHTS, "config.json": data, "notes.txt": b"mine"}
    )
    assert kinds_by_path(blobcheck.report(directory, *FROM_REPO)) == {"config.json": kind}
    blobcheck.report("repair", directory, *FROM_REPO)
    assert (directory / "config.json").read_bytes() == (data if kind == "differs" else CONFIG)


def test_a_subdirectory_of_a_repo_and_a_renamed_file_are_found(blobcheck, hub, scratch):
    hub.commit(
        {
            "config.json": CONFIG,
            "vae/config.json": b"{}",
            f"vae/{NAME}": WEIGHTS,
            NAME: safetensors(),
        }
    )
    directory = make_directory(
        scratch / "vae", {"config.json": b"{}", NAME: WEIGHTS, "new.safetensors": safetensors()}
    )
    assert blobcheck.report(directory, *FROM_REPO).blobs == {
        "verified": 3,
        "unchanged": 0,
        "damaged": 0,
        "unverified": 0,
    }


def test_an_empty_file_in_the_users_own_subdirectory_does_not_get_the_published_one(
    blobcheck, hub, scratch
):
    hub.commit({NAME: WEIGHTS})
    directory = make_directory(scratch / "m", {NAME: WEIGHTS, f"run-1/{NAME}": b""})
    assert blobcheck.report("repair", directory, *FROM_REPO).faults == ["truncated"]
    assert (directory / "run-1" / NAME).read_bytes() == b""


def test_a_dry_run_changes_nothing_and_offline_rules_online_out(blobcheck, model):
    os.truncate(model, MIB)
    assert blobcheck.report("repair", model, *ONLINE, "--dry-run").faults == ["truncated"]
    assert blobcheck.run("repair", model, "--online", "--offline").returncode == 2
    assert blobcheck.run(model, "--repo", "no repo").returncode == 2
    assert [path.name for path in model.parent.iterdir()] == [NAME]


def test_seal_online_lets_later_checks_and_repairs_do_without_the_flag(blobcheck, hub, model):
    assert blobcheck.run("seal", model.parent, *ONLINE).returncode == 0
    assert model.with_name("SHA256SUMS").read_bytes() == list_of({NAME: WEIGHTS})
    asked = len(hub.paths)
    assert blobcheck.report(model.parent).store.get("sealed", 0) == 0
    decay(model, MIB)
    assert (blobcheck.report(model.parent).faults, len(hub.paths)) == (["digest-mismatch"], asked)
    assert blobcheck.report("repair", model.parent, "--insecure").verdict == "clean"


@pytest.mark.parametrize("was_sealed", [False, True])
def test_seal_online_records_the_publishers_digest_for_a_damaged_file(blobcheck, model, was_sealed):
    invert_byte(model, MIB)
    if was_sealed:
        assert blobcheck.run("seal", model.parent).returncode == 0
    done = blobcheck.run("seal", model.parent, *ONLINE)
    assert (done.returncode, "damaged copy" in done.stderr) == (1, True)
    assert blobcheck.report("repair", model.parent, "--insecure").verdict == "clean"
    assert model.read_bytes() == WEIGHTS


def test_a_file_that_was_sealed_while_damaged_is_repaired_and_stays_clean(blobcheck, model):
    invert_byte(model, MIB)
    assert blobcheck.run("seal", model.parent).returncode == 0
    assert blobcheck.report(model.parent, *ONLINE).faults == ["digest-mismatch"]
    assert blobcheck.report("repair", model.parent, *ONLINE).verdict == "clean"
    assert (blobcheck.report(model.parent).verdict, model.read_bytes()) == ("clean", WEIGHTS)


def test_a_sealed_file_is_repaired_from_its_publisher_but_an_edit_of_it_is_not(blobcheck, model):
    assert blobcheck.run("seal", model.parent).returncode == 0
    decay(model, MIB)
    assert blobcheck.report("repair", model.parent, *ONLINE).verdict == "clean"
    invert_byte(model, MIB)
    assert blobcheck.report("repair", model.parent, *ONLINE).finding("digest-mismatch")["modified"]
    assert model.read_bytes() != WEIGHTS


def test_seal_online_seals_a_fine_tune_but_nothing_while_the_hub_is_down(blobcheck, model):
    write(model, OWN_WORK["a fine-tune"])
    down = blobcheck.run("seal", model.parent, *ONLINE, env={"HF_HUB_OFFLINE": "1"})
    assert (down.returncode, model.with_name("SHA256SUMS").exists()) == (1, False)
    done = blobcheck.run("seal", model.parent, *ONLINE)
    assert (done.returncode, "may be a fine-tune" in done.stderr) == (0, True)
    assert blobcheck.report(model.parent).store["sealed"] == 1


def test_a_cache_with_neither_symlinks_nor_trees_is_verified_and_repaired(blobcheck, hub, scratch):
    files = {"model.bin": torch_zip(), "config.json": CONFIG}
    commit = hub.commit(files)
    hub.commit({"model.bin": torch_zip(1)})
    repo = scratch / "hub" / ("models--" + REPO.replace("/", "--"))
    snapshot = make_directory(repo / "snapshots" / commit, files)
    write(repo / "refs/main", commit)
    assert "--online" in blobcheck.report(repo.parent).commands[0]
    assert blobcheck.report(repo.parent, *ONLINE).blobs["verified"] == 2
    os.truncate(snapshot / "model.bin", 200 * KIB)
    assert blobcheck.report("repair", repo.parent, *ONLINE).verdict == "clean"
    assert (snapshot / "model.bin").read_bytes() == files["model.bin"]
    assert not (repo.parent / ".blobcheck").exists()


def test_civitai_identifies_a_renamed_file_that_is_intact_edited_or_damaged(
    blobcheck, civitai, scratch
):
    civitai.publish({"style.safetensors": WEIGHTS})
    files = {
        "intact.safetensors": WEIGHTS,
        "edited.safetensors": float_weights({"title": "x" * 2000}, matrices=6),
        "cut.safetensors": WEIGHTS[: 2 * MIB],
        "mine.safetensors": OWN_WORK["a fine-tune"],
    }
    directory = make_directory(scratch / "loras", files)
    report = blobcheck.report(directory, *ONLINE)
    assert kinds_by_path(report) == {
        "cut.safetensors": "truncated",
        "mine.safetensors": "no-digest",
    }
    assert report.finding("edited")["path"] == "edited.safetensors"
    report = blobcheck.report("repair", directory, *ONLINE)
    assert {name: hex_of((directory / name).read_bytes()) for name in files} == {
        name: hex_of(data) for name, data in (files | {"cut.safetensors": WEIGHTS}).items()
    }
    assert report.commands == [["blobcheck", "seal", str(directory), *ONLINE]]


def test_no_hash_goes_to_civitai_for_a_file_whose_repo_is_known(blobcheck, civitai, model):
    write(model, OWN_WORK["a fine-tune"])
    write(model.with_name("private.gguf"), gguf())
    blobcheck.report(model, *ONLINE)
    blobcheck.report(model.parent, *FROM_REPO)
    assert civitai.paths == []


def test_hf_cache_verify_and_blobcheck_agree_about_every_file(blobcheck, hub, scratch):
    files = sharded() | {
        "config.json": CONFIG,
        "README.md": b"# A model\n" * 9,
        "vae/m.gguf": gguf(),
        "w.h5": random_bytes(99 * KIB),
    }
    hub.commit(files)
    directory = scratch / "download"

    def hf(*words):
        command = [tool("hf"), *words, REPO, "--local-dir", directory]
        return subprocess.run(command, env=blobcheck.env, capture_output=True, text=True)

    assert hf("download").returncode == 0
    shutil.rmtree(directory / ".cache")
    assert hf("cache", "verify").returncode == 0
    assert blobcheck.report(directory, *FROM_REPO).blobs["verified"] == len(files)

    invert_byte(directory / SHARDS[1], 200 * KIB)
    invert_byte(directory / "w.h5", 50 * KIB)
    os.truncate(directory / "vae/m.gguf", 200 * KIB)
    write(directory / "config.json", json.dumps({"hidden_size": 1}))
    theirs = hf("cache", "verify")
    failed = {name for name in files if f"- {name}:" in theirs.stdout + theirs.stderr}
    assert (theirs.returncode, len(failed)) == (1, 4)
    assert set(kinds_by_path(blobcheck.report(directory, *FROM_REPO))) == failed
