"""Options, help, exit statuses, and how a store is found."""

import json
import re
import shlex

import pytest

from support.every_store import generate
from support.files import MIB, contents_of, invert_byte, unpack_store, zero
from support.ollama_store import Store
from support.program import Report


@pytest.mark.parametrize(
    ("words", "culprit"),
    [
        (["--no-such-option"], "--no-such-option"),
        (["--format", "yaml"], "yaml"),
        (["--kind", "attic"], "attic"),
        (["--kernel", "abacus"], "abacus"),
        (["--jobs", "0"], "--jobs"),
        (["--jobs", "-1"], "--jobs"),
        (["--quick", "--max-age", "soon"], "soon"),
        (["--model", "absent"], "absent"),
        ([""], "empty"),
        (["--jobs"], "--jobs needs a value"),
        (["--jobs", "1", "--jobs=2"], "--jobs can be given only once"),
        (["--report", "a.pdf"], "a.pdf"),
        (["--all"], "--all"),
    ],
)
def test_a_wrong_command_line_exits_2_names_the_culprit_and_moves_nothing(
    blobcheck, store, words, culprit
):
    zero(store.add_model().weights.path)
    before = contents_of(store.path)
    done = blobcheck.run(store, "--quarantine", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert culprit in done.stderr
    assert contents_of(store.path) == before


@pytest.mark.parametrize(
    ("words", "culprit"),
    [
        (["prestart", "--offline"], "only together with --repair"),
        (["watch", "--deadline", "1s"], "only together with --guard"),
        (["watch", "--shard", "0/2"], "watch has no option --shard"),
        (["seal"], "seal [OPTIONS] PATH..."),
        (["merge"], "REPORT"),
        (["quarantine"], "list, restore or purge"),
    ],
)
def test_a_command_refuses_what_it_cannot_use_and_says_why(blobcheck, words, culprit):
    done = blobcheck.run(*words)
    assert (done.returncode, done.stdout, culprit in done.stderr) == (2, "", True), done.stderr


@pytest.mark.parametrize("name", ["--quick", "repair", "[a,b]"])
def test_any_name_after_two_dashes_is_a_store(blobcheck, scratch, name):
    Store(scratch / name).add_model()
    done = blobcheck.run("--format", "json", "--", name)
    assert (done.returncode, Report(done).store["path"]) == (0, str(scratch / name))


def test_a_repair_of_a_models_name_gets_the_hint_too(blobcheck):
    assert "repair --model tiny:1b" in blobcheck.run("repair", "tiny:1b", "--offline").stderr


def test_an_unknown_model_is_answered_with_the_models_that_there_are(blobcheck, store):
    model = store.add_model()
    assert model.name in blobcheck.run(store, "--model", "tiyn").stderr


def test_help_has_examples_and_each_of_their_options_is_explained(blobcheck):
    done = blobcheck.run("--help")
    assert (done.returncode, done.stderr) == (0, "")
    examples = done.stdout.partition("Examples:")[2]
    lines = re.findall(r"^  blobcheck\b(.*)", examples, re.MULTILINE)
    assert len(lines) >= 3
    for line in lines:
        command = re.match(r"( (quarantine \w+|repair|prestart|merge|selftest))?", line)[0]
        explained = blobcheck.run(*shlex.split(command or "check"), "--help").stdout
        assert [option for option in re.findall(r"--[\w-]+", line) if option not in explained] == []


def test_each_kernel_that_version_lists_can_be_forced_and_finds_the_same_damage(blobcheck, store):
    models = [store.add_model(f"m{i}", size=MIB + 63 * i) for i in range(9)]
    invert_byte(models[4].weights.path, MIB)
    kernels = re.search(r"can run (.*)\)", blobcheck.run("--version").stdout)[1].split(", ")
    assert "libcrypto" in kernels
    for kernel in kernels:
        report = blobcheck.report(store, "--kernel", kernel, "--no-state")
        assert report.json["kernel"] == kernel
        assert report.finding("digest-mismatch")["digest"] == models[4].weights.digest
        assert report.blobs["verified"] == 26


def test_options_may_come_before_the_command_and_the_store(blobcheck, store):
    model = store.add_model()
    store.add_model("other")
    done = blobcheck.run("--format", "json", "check", "--model", model.name, store)
    assert Report(done).models == {model.name: "ok"}


def test_a_relative_store_is_reported_by_its_absolute_path(blobcheck, store):
    assert blobcheck.report("./models/").store["path"] == str(store.path)


def test_a_store_named_twice_is_checked_once(blobcheck, store, scratch):
    (scratch / "alias").symlink_to(store.path)
    assert len(blobcheck.report(store, "alias").json["stores"]) == 1


def test_the_worst_of_several_stores_gives_the_verdict(blobcheck, store, scratch):
    damaged = Store(scratch / "damaged")
    zero(damaged.add_model().weights.path)
    assert blobcheck.report(store, "absent").verdict == "incomplete"
    report = blobcheck.report(store, "absent", damaged)
    assert (report.verdict, report.json["complete"]) == ("damaged", False)


def test_no_store_here_says_where_there_is_one(blobcheck):
    at_home = Store(blobcheck.home / ".ollama/models")
    (blobcheck.scratch / "empty").mkdir()
    report = blobcheck.report("empty", env={"OLLAMA_MODELS": None})
    assert str(at_home.path) in report.finding("no-store")["message"]


def test_a_mistyped_path_gets_no_such_file_and_nothing_about_other_stores(blobcheck, scratch):
    Store(blobcheck.home / ".ollama/models")
    report = blobcheck.report(scratch / "modles", env={"OLLAMA_MODELS": None})
    assert report.finding("no-store")["message"] == f"{scratch}/modles: no such file or directory"
    assert report.stderr == ""


@pytest.mark.parametrize(
    ("word", "gets_hint"),
    [
        ("llama3.2:3b", True),
        ("org/name", True),
        ("./x", False),
        ("modles/", False),
        ("m.gguf", False),
        ("home/x", False),
    ],
)
def test_only_what_could_be_a_models_name_gets_a_hint_of_the_model_option(
    blobcheck, word, gets_hint
):
    assert (f"--model {word}" in blobcheck.run(word).stderr) == gets_hint


@pytest.mark.parametrize("command", ["check", "repair", "watch"])
def test_help_lists_the_everyday_options_before_the_groups_of_rarer_ones(blobcheck, command):
    text = blobcheck.run(command, "--help").stdout
    order = ["  --model", "  --quarantine", "\nReports:", "  --format", "  --kernel"]
    assert sorted(order, key=text.index)[:2] == order[:2]
    assert text.index("\nSpeed, limits") < text.index("  --kernel")


def test_a_report_that_cannot_be_written_is_not_a_pass(blobcheck, store):
    with open("/dev/full", "w") as full:
        done = blobcheck.run(store, stdout=full)
    assert done.returncode == 3
    assert "standard output" in done.stderr and "space" in done.stderr


def test_text_leads_with_the_model_then_gives_role_file_and_cause_and_ends_in_a_command(
    blobcheck, store
):
    model = store.add_model()
    intact = store.add_model("intact")
    zero(model.template.path)
    text = blobcheck.run(store).stdout
    parts = ["DAMAGED", model.name, "template", model.template.name, "every byte is zero"]
    assert re.match(".*".join(map(re.escape, parts)), text, re.DOTALL), text
    assert intact.name not in text
    assert shlex.split(text.splitlines()[-1]) == blobcheck.report(store).commands[-1]


def test_text_sums_up_repeated_notices_in_a_line_and_json_lists_them_all(blobcheck, store):
    store.add_model()
    for i in range(40):
        store.add_blob(b"orphan %d" % i)
    (notice,) = [line for line in blobcheck.run(store).stdout.splitlines() if "Notice" in line]
    assert "40 " in notice
    assert [finding["kind"] for finding in blobcheck.report(store).findings] == ["orphan"] * 40


def test_json_leaves_out_a_field_that_does_not_apply(blobcheck, store):
    store.add_model().weights.path.unlink()
    report = blobcheck.report(store)
    assert not {"size", "actual_digest", "ranges", "quarantined_to"} & set(report.findings[0])
    assert "null" not in json.dumps(report.json)


@pytest.mark.parametrize(
    ("words", "status", "hint"),
    [
        (["repiar"], 3, "blobcheck repair?"),
        (["Merge", "a.json"], 3, "blobcheck merge?"),
        (["repiar", "--offline"], 2, "repair"),
        (["--quik"], 2, "--quick?"),
        (["-quick"], 2, "--quick?"),
        (["repair", "--form=json"], 2, "--from?"),
        (["--dry-run"], 2, "blobcheck repair --dry-run?"),
        (["--repair"], 2, "blobcheck repair?"),
        (["quarantine", "lsit"], 2, "quarantine list?"),
    ],
)
def test_a_mistyped_word_gets_a_suggestion(blobcheck, words, status, hint):
    done = blobcheck.run(*words)
    assert (done.returncode, hint in done.stderr) == (status, True), done.stderr


def test_a_word_that_is_a_directory_or_like_nothing_gets_no_suggestion(blobcheck, scratch):
    Store(scratch / "repairs")
    for word in ("repairs", "absent", "--frobnicate"):
        assert "?" not in blobcheck.run(word).stderr


def test_the_quarantine_commands_find_the_store_by_themselves(blobcheck, store):
    weights = store.add_model().weights
    env = {"OLLAMA_MODELS": str(store.path)}
    zero(weights.path)
    blobcheck.run("--quarantine", env=env)
    assert weights.digest in blobcheck.run("quarantine", "list", env=env).stdout
    assert blobcheck.run("quarantine", "restore", weights.digest, env=env).returncode == 0
    assert weights.path.exists()
    blobcheck.run("--quarantine", env=env)
    assert "Deleted 1 file" in blobcheck.run("quarantine", "purge", "--yes", env=env).stdout


def test_a_directory_of_stores_is_listed_whole_and_purged_only_if_one_has_files(blobcheck, scratch):
    stores = [Store(scratch / "top" / name) for name in ("models", ".ollama/models")]
    for store in stores:
        zero(store.add_model().weights.path)
    blobcheck.run("top", "--quarantine")
    assert blobcheck.run("quarantine", "list", "top").stdout.count("holds 1 file") == 2
    refused = blobcheck.run("quarantine", "purge", "top", "--yes")
    assert (refused.returncode, refused.stdout) == (1, "")
    for path in (stores[0], "top"):
        assert "Deleted 1 file" in blobcheck.run("quarantine", "purge", path, "--yes").stdout


def test_the_quarantine_commands_find_with_all_what_all_has_moved(blobcheck):
    cache = generate("hf-cache", blobcheck.home / ".cache/huggingface/hub")
    zero(cache.victim)
    blobcheck.run(cache.path, "--quarantine")
    assert str(cache.path) not in blobcheck.run("quarantine", "list").stdout
    listed = blobcheck.run("quarantine", "list", "--all", "--kind", "huggingface").stdout
    assert f"{cache.path} holds 1 file" in listed
    assert blobcheck.run("quarantine", "list", "--all", cache.path).returncode == 2


def test_monitoring_says_that_a_store_is_empty_only_if_it_is(blobcheck, store):
    done = blobcheck.run(store, "--format", "monitoring")
    assert (done.returncode, "store is empty" in done.stdout) == (0, True)
    store.add_model()
    assert "empty" not in blobcheck.run(store, "--format", "monitoring").stdout


def test_a_hugging_face_finding_leads_with_the_files_name(blobcheck, scratch):
    cache = unpack_store("hf-hub", scratch)
    zero(next(cache.glob("models--acme--tiny/snapshots/32d332d*/model.safetensors")))
    _, _, model, file, cause, path, *_ = blobcheck.run(cache).stdout.splitlines()
    assert re.fullmatch(
        r" +model.safetensors at 32d332d(, model.safetensors at \w{7})* \(.*\)", file
    )
    assert (model.strip(), "zero" in cause) == ("acme/tiny", True)
    assert "models--acme--tiny/blobs/" in path
