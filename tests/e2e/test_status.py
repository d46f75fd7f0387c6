"""The history, and what `status` and the watch's page make of it."""

import json
import os
import shlex
import shutil
import subprocess
import time

import pytest

from support.files import KIB, MIB, contents_of, fill_disk, zero
from support.model_files import gguf, make_directory, seal_and_protect
from support.ollama_store import Store
from support.program import finish
from support.status import events_in, status
from support.watch import Watch, wait_until


def verdicts(blobcheck):
    return {store["path"]: store["verdict"] for store in status(blobcheck)["stores"]}


def configure(blobcheck, *paths):
    file = blobcheck.scratch / "config.toml"
    file.write_text(f"paths = {json.dumps([str(path) for path in paths])}\n")
    blobcheck.env["BLOBCHECK_CONFIG"] = str(file)


def quarantine_one(blobcheck, store, name="tiny"):
    weights = store.add_model(name).weights
    zero(weights.path)
    blobcheck.run(store, "--quarantine")
    return weights


def quarantined(store):
    return list(store.path.glob(".blobcheck/quarantine/*.blob"))


def test_status_follows_a_store_through_protection_damage_and_repair(blobcheck, store):
    model = store.add_model()
    size = sum(len(blob.data) for blob in (model.config, model.weights, model.template))
    blobcheck.run(store)
    (facts,) = status(blobcheck)["stores"]
    assert (facts["verdict"], facts["bytes"], facts["protected_bytes"]) == ("clean", size, 0)
    blobcheck.run("protect", store)
    assert status(blobcheck)["stores"][0]["protected_bytes"] == size
    zero(model.weights.path)
    blobcheck.run(store)
    blobcheck.run(store)
    assert status(blobcheck)["verdict"] == "damaged"
    assert f"blobcheck repair {store.path}" in blobcheck.run("status").stdout
    blobcheck.run("repair", store, "--offline")
    whole = status(blobcheck)
    assert whole["verdict"] == "clean"
    assert events_in(whole) == [("damaged", model.weights.name), ("repaired", model.weights.name)]
    assert whole["stores"][0]["quarantine_bytes"] == len(model.weights.data)
    shutil.rmtree(store.path / ".blobcheck")
    (facts,) = status(blobcheck)["stores"]
    assert (facts["protected_bytes"], facts["quarantine_bytes"]) == (0, 0)


def test_the_next_step_does_not_bring_back_a_plain_file_that_was_deleted(blobcheck, scratch):
    root = make_directory(scratch / "plain", {"a.gguf": gguf(1), "b.gguf": gguf(2)})
    seal_and_protect(blobcheck, root)
    (root / "a.gguf").unlink()
    blobcheck.run(root)
    (facts,) = status(blobcheck)["stores"]
    assert "--update" in blobcheck.run(*facts["next"]["command"][1:]).stdout
    assert not (root / "a.gguf").exists()


def test_protection_elsewhere_still_counts_after_a_plain_check(blobcheck, store, scratch):
    store.add_model(size=2 * MIB)
    (scratch / "other").mkdir()
    blobcheck.run("protect", store, "--to", scratch / "other")
    blobcheck.run(store)
    (facts,) = status(blobcheck)["stores"]
    assert facts["protected_bytes"] == facts["bytes"] > 2 * MIB


@pytest.mark.parametrize("part", ["model", "shard", "file", "deadline"])
def test_a_run_over_a_part_leaves_the_damage_elsewhere_standing(blobcheck, store, part):
    good, bad = store.add_model("good"), store.add_model("bad", size=2 * MIB)
    bad.weights.path.write_bytes(b"x" + bad.weights.data[1:-1] + b"x")
    blobcheck.run(store)
    other_shard = 1 - int(bad.weights.digest[7:22], 16) % 2
    args = {
        "model": [store, "--model", good.name],
        "shard": [store, "--shard", f"{other_shard}/2"],
        "file": [good.weights.path],
        "deadline": [store, "--deadline", "0s"],
    }[part]
    assert blobcheck.run(*args).returncode in (0, 3)
    assert verdicts(blobcheck)[str(store.path)] == "damaged"


def test_a_part_makes_no_store_clean_and_leaves_a_clean_one_so(blobcheck, store):
    model = store.add_model()
    blobcheck.run(store, "--model", model.name)
    assert status(blobcheck)["verdict"] == "incomplete"
    blobcheck.run("protect", store)
    blobcheck.run(store, "--model", model.name)
    assert status(blobcheck)["verdict"] == "clean"
    zero(model.weights.path)
    blobcheck.run(store, "--model", model.name)
    assert status(blobcheck)["verdict"] == "damaged"
    assert blobcheck.run("repair", store, "--model", model.name, "--offline").returncode == 0
    assert status(blobcheck)["verdict"] == "incomplete"


def test_a_named_file_counts_only_while_it_is_damaged(blobcheck, scratch):
    (scratch / "downloads").mkdir()
    file = scratch / "downloads/m.bin"
    file.write_bytes(b"weights")
    blobcheck.run("seal", file)
    assert blobcheck.run(file).returncode == 0
    assert verdicts(blobcheck) == {}
    for cure in (lambda: (file.write_bytes(b"weights"), blobcheck.run(file)), file.unlink):
        file.write_bytes(b"damaged")
        blobcheck.run(file)
        assert status(blobcheck)["verdict"] == "damaged"
        cure()
        assert verdicts(blobcheck) == {}


def test_a_check_of_a_directory_replaces_the_verdict_on_one_below_it(blobcheck, scratch):
    (scratch / "all/sub").mkdir(parents=True)
    file = scratch / "all/sub/m.bin"
    file.write_bytes(b"weights")
    blobcheck.run("seal", scratch / "all")
    file.write_bytes(b"damaged")
    assert blobcheck.run(file.parent).returncode == 1
    file.write_bytes(b"weights")
    assert blobcheck.run(scratch / "all").returncode == 0
    assert status(blobcheck)["verdict"] == "clean"


def test_dry_runs_runs_with_no_state_and_typos_leave_no_record(blobcheck, store, scratch):
    zero(store.add_model().weights.path)
    blobcheck.run("repair", store, "--dry-run", "--offline")
    blobcheck.run(store, "--no-state")
    assert not (blobcheck.state / "history").exists()
    blobcheck.run(scratch / "typo")
    whole = status(blobcheck)
    assert (whole["stores"], whole["events"]) == ([], [])
    assert "No store has been checked yet" in blobcheck.run("status").stdout


def test_status_changes_nothing_and_needs_no_blob(blobcheck, store, scratch):
    weights = store.add_model().weights
    blobcheck.run(store)
    weights.path.unlink()
    os.mkfifo(weights.path)
    before = contents_of(blobcheck.state)
    assert status(blobcheck)["verdict"] == "clean"
    assert contents_of(blobcheck.state) == before


def test_a_restore_ends_a_clean_verdict(blobcheck, store):
    weights = store.add_model().weights
    blobcheck.run("protect", store)
    zero(weights.path)
    blobcheck.run("repair", store, "--offline")
    weights.path.unlink()
    assert status(blobcheck)["verdict"] == "clean"
    assert blobcheck.run("quarantine", "restore", store).returncode == 0
    assert status(blobcheck)["verdict"] == "incomplete"


def test_commands_that_run_at_once_keep_each_others_records(blobcheck, scratch):
    stores = [Store(scratch / f"store{i}") for i in range(12)]
    for store in stores:
        zero(store.add_model().weights.path)
    for process in [blobcheck.start(store) for store in stores]:
        assert finish(process).stderr == ""
    whole = status(blobcheck)
    assert len(whole["stores"]) == len(whole["events"]) == 12
    assert len(blobcheck.run("status").stdout.splitlines()) <= 24


def test_a_deleted_store_stops_counting_unless_it_is_configured(blobcheck, store):
    zero(store.add_model().weights.path)
    blobcheck.run(store)
    shutil.rmtree(store.path)
    whole = status(blobcheck)
    assert (whole["verdict"], whole["stores"], whole["gone"]) == ("clean", [], [str(store.path)])
    configure(blobcheck, store.path)
    blobcheck.run("check")
    (facts,) = status(blobcheck)["stores"]
    assert (facts["verdict"], facts["present"]) == ("damaged", False)


def test_a_configured_path_is_unchecked_until_a_run_covers_all_its_stores(blobcheck, scratch):
    first, second = Store(scratch / "disk/a"), Store(scratch / "disk/b")
    first.add_model()
    second.add_model()
    configure(blobcheck, scratch / "disk")
    blobcheck.run(first)
    assert verdicts(blobcheck) == {str(first.path): "clean", str(scratch / "disk"): "incomplete"}
    blobcheck.run("check")
    assert verdicts(blobcheck) == {str(first.path): "clean", str(second.path): "clean"}
    (scratch / "disk").rename(scratch / "unplugged")
    blobcheck.run("check")
    assert status(blobcheck)["verdict"] == "incomplete"
    assert "is its drive plugged in?" in blobcheck.run("status").stdout


def test_a_path_that_setup_forgets_stops_counting(blobcheck, store):
    zero(store.add_model().weights.path)
    configure(blobcheck, store.path)
    blobcheck.run("check")
    assert status(blobcheck)["verdict"] == "damaged"
    blobcheck.run("setup", store, "--remove")
    assert verdicts(blobcheck) == {}


def test_the_advised_commands_free_the_room_but_spare_a_running_download(blobcheck, store):
    weights = quarantine_one(blobcheck, store)
    store.add_blob(b"o" * KIB)
    old, running = (store.path / f"blobs/sha256-{digit * 64}-partial" for digit in "ab")
    old.write_bytes(bytes(2 * KIB))
    running.write_bytes(bytes(3 * KIB))
    os.utime(old, (0, time.time() - 7200))
    blobcheck.run(store)

    def room():
        (facts,) = status(blobcheck)["stores"]
        return [facts[f"{kind}_bytes"] for kind in ("quarantine", "orphan", "partial")]

    assert room() == [len(weights.data), KIB, 5 * KIB]
    steps = status(blobcheck)["stores"][0]["to_free"]
    text = blobcheck.run("status").stdout
    assert "restart Ollama" in text
    for kind, more in (("quarantine", ["--yes"]), ("partial", [])):
        assert shlex.join(steps[kind]["command"]) in text
        subprocess.run(steps[kind]["command"] + more, env=blobcheck.env, check=True)
    assert room() == [0, KIB, 3 * KIB]


def test_a_damaged_history_is_never_clean_and_gets_one_warning(blobcheck, store):
    quarantine_one(blobcheck, store)
    for file in (blobcheck.state / "history").iterdir():
        file.write_bytes(b"junk")
    done = blobcheck.run("status")
    assert done.returncode == 3
    assert done.stderr.count("\n") == done.stderr.count("it is damaged") == 1
    assert blobcheck.run(store).stderr.count("a new one was started") == 1
    assert blobcheck.run(store).stderr == ""
    assert status(blobcheck)["verdict"] == "damaged"


def test_damage_that_a_full_disk_cannot_record_ends_the_clean_verdict(blobcheck, store, mount):
    mount(blobcheck.state)
    weights = store.add_model().weights
    blobcheck.run(store)
    filler = fill_disk(blobcheck.state)
    done = blobcheck.run(store)
    assert (done.returncode, done.stderr.count("No space left")) == (0, 1)
    assert status(blobcheck)["verdict"] == "clean"
    zero(weights.path)
    assert blobcheck.run(store).returncode == 1
    assert status(blobcheck)["verdict"] == "incomplete"
    filler.unlink()
    blobcheck.run(store)
    assert status(blobcheck)["verdict"] == "damaged"


def test_a_name_stays_text_in_status(blobcheck, scratch):
    store = Store(scratch / "a\x1b[2J\nCLEAN")
    quarantine_one(blobcheck, store)
    text = blobcheck.run("status").stdout
    assert "DAMAGED" in text
    assert "\x1b" not in text
    assert "\nCLEAN" not in text


def test_a_watch_counts_as_running_until_the_last_one_is_killed(blobcheck, store):
    store.add_model()
    with Watch(blobcheck, store):
        wait_until(lambda: status(blobcheck)["watch"]["running"])
        second = blobcheck.start("watch", store)
        wait_until((blobcheck.state / "history/blobcheck-watch-1").exists)
    with second:
        running = status(blobcheck)["watch"]["running"]
        second.kill()
    assert running
    assert not status(blobcheck)["watch"]["running"]


def test_a_watch_starts_a_deleted_history_again(blobcheck, store):
    store.add_model()
    with Watch(blobcheck, store):
        wait_until(lambda: verdicts(blobcheck) == {str(store.path): "clean"})
        blobcheck.state.rename(blobcheck.scratch / "trash")
        wait_until(lambda: verdicts(blobcheck) == {str(store.path): "clean"})
        assert status(blobcheck)["watch"]["running"]


def test_a_watch_with_no_report_keeps_the_verdict_and_the_protection_current(blobcheck, store):
    store.add_model()

    def is_protected(models):
        return any(
            (facts["verdict"], facts["models"]) == ("clean", models)
            and facts["protected_bytes"] == facts["bytes"]
            for facts in status(blobcheck)["stores"]
        )

    with Watch(blobcheck, store, "--protect"):
        wait_until(lambda: is_protected(1))
        weights = store.add_model("new").weights
        wait_until(lambda: is_protected(2))
        zero(weights.path)
        wait_until(lambda: status(blobcheck)["verdict"] == "damaged")


@pytest.mark.parametrize("options", [[], ["--no-state"]])
def test_after_a_repair_the_watchs_reports_say_so(blobcheck, scratch, options):
    store = Store(scratch / "<i>models")
    weights = store.add_model().weights
    blobcheck.run("protect", store)
    page, text = scratch / "page.html", scratch / "report.txt"
    reports = ["--report", page, "--report", text]
    with Watch(blobcheck, store, "--repair", "--offline", *reports, *options) as watch:
        wait_until(lambda: page.exists() and "<b>Clean" in page.read_text())
        assert "repaired" not in page.read_text()
        zero(weights.path)
        watch.wait_for("repaired")
        wait_until(lambda: "no damage in 1 model; 1 file repaired" in page.read_text())
        wait_until(lambda: "64.0 KiB (1 file)" in page.read_text(), page.read_text)
        wait_until(lambda: "Repaired in the last 7 days: 1 file" in text.read_text())
    html = page.read_text()
    assert weights.name in html.partition('id="history"')[2]
    assert "KiB protected" in html
    assert "<i>models" not in html


def test_a_page_is_green_only_if_every_model_was_checked(blobcheck, store, scratch):
    for i in range(4):
        store.add_model(f"m{i}")
    page = scratch / "page.html"
    assert blobcheck.run(store, "--shard", "0/2", "--report", page).returncode == 0
    assert 'id="verdict" class="unsure"' in page.read_text()
    blobcheck.run(store, "--report", page)
    assert 'id="verdict" class="good"' in page.read_text()


@pytest.fixture
def three(blobcheck, scratch):
    """Stores with a file in quarantine: the default one, a configured one, and another."""
    stores = [Store(scratch / name) for name in ("default", "configured", "other")]
    blobs = [quarantine_one(blobcheck, store, store.path.name) for store in stores]
    blobcheck.env["OLLAMA_MODELS"] = str(stores[0].path)
    configure(blobcheck, stores[1].path, scratch / "unplugged")
    return stores, blobs


def test_purge_all_empties_the_usual_and_the_configured_stores_and_no_other(blobcheck, three):
    stores, _ = three
    assert blobcheck.run("quarantine", "purge", "--all").returncode == 1
    assert [len(quarantined(store)) for store in stores] == [1, 1, 1]
    done = blobcheck.run("quarantine", "purge", "--all", "--yes")
    assert (done.returncode, done.stdout.count("Deleted 1 file")) == (0, 2), done.stderr
    assert [len(quarantined(store)) for store in stores] == [0, 0, 1]
    assert blobcheck.run("quarantine", "purge", "--all", "--yes").stdout == "Deleted nothing.\n"


def test_purge_all_with_a_digest_deletes_only_that_blob(blobcheck, three):
    stores, blobs = three
    assert blobcheck.run("quarantine", "purge", "--all", blobs[2].digest, "--yes").returncode == 1
    assert blobcheck.run("quarantine", "purge", "--all", blobs[1].digest, "--yes").returncode == 0
    assert [len(quarantined(store)) for store in stores] == [1, 0, 1]


def test_purge_older_than_spares_what_is_younger_and_wants_a_unit(blobcheck, store):
    quarantine_one(blobcheck, store, "old")
    for file in (store.path / ".blobcheck/quarantine").iterdir():
        digest, moved, ending = file.name.split(".")
        file.rename(file.with_name(f"{digest}.{int(moved) - 40 * 86400 * 10**9}.{ending}"))
    young = quarantine_one(blobcheck, store, "young")
    leftover = store.path / ".blobcheck/work" / young.path.name
    leftover.parent.mkdir()
    leftover.write_bytes(b"half")
    assert (
        blobcheck.run("quarantine", "purge", store, "--yes", "--older-than", "30").returncode == 2
    )
    assert len(quarantined(store)) == 2
    blobcheck.run("quarantine", "purge", store, "--yes", "--older-than", "30d")
    assert [file.name.split(".")[0] for file in quarantined(store)] == [young.path.name]
    assert leftover.exists()
