"""What the hook and the advice do when a repair is, or is not, possible."""

import json
import os
import subprocess

import pytest

from support.files import give_to, invert_byte, zero
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY, PATIENCE
from support.registry import Registry

HOOK = ("--repair", "--offline", "--quarantine")


def add_layer(store, model, role, data):
    blob, manifest = store.add_blob(data), json.loads(model.manifest.read_text())
    kind = f"application/vnd.ollama.image.{role}"
    manifest["layers"].append({"mediaType": kind, "digest": blob.digest, "size": len(data)})
    model.manifest.write_text(json.dumps(manifest))
    return blob


def test_the_hook_repairs_what_it_can_moves_what_harms_and_leaves_a_licence(blobcheck, store):
    protected = store.add_model("protected")
    blobcheck.run("protect", store)
    other = store.add_model("other")
    licence = add_layer(store, other, "license", b"Made-up terms of use.")
    for path in (protected.manifest, protected.weights.path, other.weights.path, licence.path):
        zero(path)
    assert blobcheck.run("prestart", store, *HOOK).returncode == 0
    assert blobcheck.report(store).models[protected.name] == "ok"
    assert licence.path.exists() and not other.weights.path.exists()


def test_the_hook_leaves_what_the_user_has_restored(blobcheck, store):
    weights = store.add_model().weights
    invert_byte(weights.path)
    damaged = weights.path.read_bytes()
    blobcheck.run("prestart", store, *HOOK)
    assert not weights.path.exists()
    assert blobcheck.run("quarantine", "restore", store).returncode == 0
    finding = blobcheck.report("prestart", "--strict", store, *HOOK).finding("digest-mismatch")
    assert "quarantined_to" not in finding and "restore" in finding["action"]
    assert weights.path.read_bytes() == damaged


@pytest.mark.parametrize("status", [None, 404])
def test_after_a_repair_that_a_pull_could_not_better_there_is_no_command(blobcheck, store, status):
    with Registry() as registry:
        registry.answer = lambda request: request.reply(status)
        model = store.add_model(**({"host": registry.host} if status else {}))
        invert_byte(model.weights.path)
        report = blobcheck.report("repair", store, "--insecure")
    assert report.commands == []
    assert "stay where they are" in " ".join(report.store["notes"])


@pytest.mark.parametrize(
    ("option", "way_out"), [("--offline", "leave out --offline"), ("--insecure", "the server")]
)
def test_with_no_source_the_first_note_suggests_a_backup_and_the_way_to_the_registry(
    blobcheck, store, registry, option, way_out
):
    invert_byte(store.add_model(host=registry.host).weights.path)
    first = blobcheck.report("repair", store, option).store["notes"][0]
    assert "--from DIR" in first and way_out in first


@needs_root
def test_a_command_in_a_log_has_the_sudo_that_its_reader_needs(blobcheck, scratch, store):
    zero(store.add_model().weights.path)
    give_to(NOBODY, scratch)
    plain = blobcheck.report(store, unprivileged=True).commands[0]
    logged = blobcheck.report(store, unprivileged=True, env={"JOURNAL_STREAM": "8:1"}).commands[0]
    assert logged == ["sudo", *plain]


def test_the_report_on_a_zeroed_manifest_ends_with_one_short_step(blobcheck, store):
    zero(store.add_model().manifest)
    notes, step = blobcheck.run(store).stdout.split("What to do:\n")
    *reason, command = step.splitlines()
    assert len(reason) <= 2 and "replaces it" in reason[0] and "ollama pull " in command
    assert "`ollama create`" in " ".join(notes.split())


def test_the_step_for_a_copied_model_warns_that_a_pull_would_replace_it(blobcheck, store):
    model = store.add_model()
    model.manifest.write_text(model.manifest.read_text().replace('"size":', '"size":1'))
    copy = model.manifest.parent.with_name("copy") / "latest"
    copy.parent.mkdir()
    copy.write_bytes(model.manifest.read_bytes())
    steps = blobcheck.report(store).store["advice"]
    (step,) = (one for one in steps if one["command"][-1].endswith("copy:latest"))
    assert "`ollama cp`" in step["note"] and "would replace" in step["note"]


def test_a_tag_that_ollama_made_for_itself_is_never_pulled(blobcheck, store):
    model = store.add_model()
    tag = store.path / "manifests/registry.ollama.ai/library/llamacpp" / ("ab" * 32)
    tag.parent.mkdir(parents=True)
    model.manifest.rename(tag)
    zero(model.weights.path)
    commands = blobcheck.report(store).commands
    assert commands and not any("pull" in command or "repair" in command for command in commands)


def test_damage_that_keeps_coming_back_points_at_the_machine(blobcheck, store):
    weights = store.add_model().weights
    for turn in range(3):
        weights.path.write_bytes(weights.data)
        invert_byte(weights.path, turn)
        assert ("memtest" in blobcheck.run(store, "--quarantine").stdout) == (turn == 2)


def test_a_cached_header_goes_to_quarantine_with_its_blob(blobcheck, store):
    weights = store.add_model().weights
    blobcheck.run("protect", store)
    cached = store.path / f"metadata/{weights.path.name}.json"
    cached.parent.mkdir()
    for command in (
        ["repair", "--offline"],
        ["repair", "--offline", "--in-place"],
        ["--quarantine"],
    ):
        cached.write_text("{}")
        invert_byte(weights.path)
        blobcheck.run(*command, store)
        assert not cached.exists(), command
    assert blobcheck.run("quarantine", "restore", store, weights.digest).stdout
    assert weights.path.exists()


def test_a_wrong_size_in_one_manifest_does_not_block_a_repair(blobcheck, store):
    with Registry() as registry:
        right = registry.publish(store.add_model("right", host=registry.host))
        wrong = store.add_model("a-wrong", host=registry.host, weights=right.weights.data)
        size = f'"size": {len(right.weights.data)}'
        wrong.manifest.write_text(wrong.manifest.read_text().replace(size, '"size": 77'))
        right.weights.path.unlink()
        assert blobcheck.report("repair", store, "--insecure").models[right.name] == "ok"


@pytest.mark.parametrize("command", [["--quarantine"], ["repair", "--offline"]])
def test_damaged_blobs_that_are_one_file_are_all_dealt_with(blobcheck, store, command):
    first, *others = (store.add_model(name).weights for name in "abc")
    blobcheck.run("protect", store)
    zero(first.path)
    for blob in others:
        blob.path.unlink()
        os.link(first.path, blob.path)
    findings = blobcheck.report(*command, store).findings
    assert ["quarantined_to" in finding for finding in findings] == [True] * 3


def test_with_its_config_lost_for_good_the_advice_saves_a_models_weights(
    blobcheck, ollama, tiny_registry
):
    model = tiny_registry.model
    with ollama:
        ollama.pull(model)
        tiny_registry.__exit__()
        (manifest,) = (p for p in (ollama.path / "manifests").rglob("*") if p.is_file())
        config = json.loads(manifest.read_text())["config"]["digest"]
        zero(Store(ollama.path).path / "blobs" / config.replace(":", "-"))
        report = blobcheck.report("repair", ollama.path, "--insecure")
        quarantine, rescue = report.commands
        blobcheck.run(*quarantine[1:])
        path = {"PATH": f"{os.path.dirname(ollama.program)}:/usr/bin:/bin"}
        subprocess.run(rescue, env=ollama.env | path, check=True, timeout=PATIENCE)
        assert ollama.generate(f"{model}-saved")
        weights = json.loads(manifest.read_text())["layers"][0]["digest"]
        assert weights in manifest.with_name("latest-saved").read_text()
