"""config.toml: what it covers, how flags override it, and what a mistake is told."""

import os
import shutil

import pytest

from support.files import zero
from support.ollama_store import Store
from support.watch import Watch


@pytest.fixture
def configure(blobcheck):
    def write(content):
        file = blobcheck.home / ".config/blobcheck/config.toml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture
def model(store):
    return store.add_model()


def paths_in(report):
    return [store["path"] for store in report.json["stores"]]


def test_with_no_store_protect_check_and_repair_cover_the_paths(blobcheck, store, model, configure):
    configure(f"paths = ['{store.path}']")
    assert blobcheck.report("protect").verdict == "clean"
    zero(model.weights.path)
    assert blobcheck.report().faults == ["zero-filled"]
    assert blobcheck.report("--deadline", "60s").faults == ["zero-filled"]
    assert blobcheck.report("repair", "--offline").verdict == "clean"
    assert model.weights.path.read_bytes() == model.weights.data


@pytest.mark.parametrize(
    "words", [["prestart", "--strict"], ["--all"], ["--service"], ["--kind", "ollama"]]
)
def test_other_ways_to_choose_a_store_work_whatever_the_file_says(
    blobcheck, store, model, configure, words
):
    configure("not TOML")
    report = blobcheck.report(*words, env={"OLLAMA_MODELS": str(store.path)})
    assert str(store.path) in paths_in(report)
    assert blobcheck.report(store).verdict == "clean"


def test_a_file_with_no_paths_leaves_the_default_store(blobcheck, store, model, configure):
    configure("paths = []")
    assert paths_in(blobcheck.report(env={"OLLAMA_MODELS": str(store.path)})) == [str(store.path)]


def test_the_flag_goes_before_the_variable_and_that_before_the_usual_directories(
    blobcheck, scratch, configure
):
    configure("paths = ['/from-home']")
    (scratch / "blobcheck").mkdir()
    for name in ("blobcheck/config", "variable", "flag"):
        (scratch / f"{name}.toml").write_text(f"paths = ['/from-{name}']")
    assert paths_in(blobcheck.report(env={"XDG_CONFIG_HOME": "."})) == ["/from-home"]
    env = {"XDG_CONFIG_HOME": str(scratch)}
    assert paths_in(blobcheck.report(env=env)) == ["/from-blobcheck/config"]
    env["BLOBCHECK_CONFIG"] = "variable.toml"
    assert paths_in(blobcheck.report(env=env)) == ["/from-variable"]
    assert paths_in(blobcheck.report("--config", "flag.toml", env=env)) == ["/from-flag"]


def test_a_named_file_that_is_absent_is_not_passed_over_in_silence(blobcheck):
    assert blobcheck.run("watch", "--config", "gone.toml").returncode == 2
    assert "gone.toml" in blobcheck.run(env={"BLOBCHECK_CONFIG": "gone.toml"}).stderr


def test_a_file_as_an_editor_on_windows_saves_it_works_with_a_tilde_and_a_relative_path(
    blobcheck, configure
):
    file = configure('\ufeff# mine\r\npaths = [\r\n"~/a",\r\n"b/"]')
    roots = [blobcheck.home / "a", file.parent / "b"]
    for root in roots:
        Store(root).add_model()
    report = blobcheck.report()
    assert (report.verdict, sorted(paths_in(report))) == ("clean", sorted(map(str, roots)))


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_a_path_on_an_unplugged_drive_makes_a_check_incomplete(
    blobcheck, store, model, scratch, configure, leaves_mount_point
):
    Store(scratch / "drive").add_model()
    configure(f"paths = ['{store.path}', '{scratch}/drive']")
    assert blobcheck.report().verdict == "clean"
    shutil.rmtree(scratch / "drive")
    if leaves_mount_point:
        (scratch / "drive").mkdir()
    assert blobcheck.report().verdict == "incomplete"


MISTAKES = [
    ("# a\npaths = [/srv]\n", 2, "needs quotes"),
    ("\nmax-age = 7d\n", 2, "needs quotes"),
    ('paths = ["C:\\Users"]', 1, "backslash"),
    ("repair = true\nrepair = true", 2, "redefine"),
    ("max_age = '1d'\nmax-age = '2d'", 2, "set twice"),
    ("\n\npath = []", 3, "did you mean paths?"),
    ("protcet = true", 1, "did you mean protect?"),
    ("[watch]\nrepair = true", 1, "no sections"),
    ("all = true", 1, "list the stores in paths"),
    ("paths = '/srv'", 1, "list of strings"),
    ("paths = [\n'/srv',\n3]", 3, "list of strings"),
    ("paths = ['']", 1, "empty"),
    ('paths = ["/a\\u0000b"]', 1, "control character"),
    ("repair = 'false'", 1, "true or false"),
    ("to = 3", 1, "a string"),
    ("jobs = [1]", 1, "not a list"),
    ("\nmax-age = 'soon'", 2, "not a duration"),
    ("parity = 200", 1, "percentage"),
    ("[\n", 1, "parsing"),
    ("paths = [}", 1, "parsing"),
    ("paths = []".encode("utf-16"), 1, "UTF-16"),
    ("paths = []".encode("utf-16-be"), 1, "UTF-16"),
    ("\n# modèles".encode("latin-1"), 2, "not UTF-8"),
    (bytes(100), 1, "zero bytes"),
]


@pytest.mark.parametrize(("content", "line", "cause"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_gets_the_file_the_line_and_the_cause_and_setup_leaves_it(
    blobcheck, store, configure, content, line, cause
):
    file = configure(content)
    before = file.read_bytes()
    for words in ([], ["watch"], ["setup", store, "--no-service"]):
        done = blobcheck.run(*words)
        assert (done.returncode, done.stdout) == (2, "")
        assert f"{file}, line {line}: " in done.stderr and cause in done.stderr
    assert file.read_bytes() == before


def test_a_file_that_cannot_be_read_is_an_error_but_a_closed_home_is_none(
    blobcheck, store, model, configure
):
    env = {"OLLAMA_MODELS": str(store.path)}
    configure("paths = []").chmod(0)
    done = blobcheck.run(env=env, unprivileged=True)
    assert done.returncode == 2 and "config.toml" in done.stderr
    (blobcheck.home / ".config").chmod(0)
    assert blobcheck.report(env=env, unprivileged=True).verdict == "clean"


def test_the_watch_takes_its_options_from_the_file(blobcheck, store, model, scratch, configure):
    (scratch / "backup").mkdir()
    shutil.copy(model.weights.path, scratch / "backup")
    zero(model.weights.path)
    configure(
        f"paths = ['{store.path}']\nrepair = true\noffline = true\nfrom = ['{scratch}/backup']"
    )
    with Watch(blobcheck) as watch:
        watch.wait_for("repaired", model.weights.path)


def test_a_flag_replaces_a_value_and_turns_a_switch_off(
    blobcheck, store, model, scratch, configure
):
    configure(f"paths = ['{store.path}']\nprotect = true\nto = '{scratch}/a'\nformat = 'text'")
    with Watch(blobcheck, "--protect=false") as watch:
        watch.wait_for("verified", model.weights.path)
        watch.wait_for("verified", store.add_model("later").weights.path)
    assert not watch.logged("protected")
    with Watch(blobcheck, "--to", scratch / "b") as watch:
        watch.wait_for("protected", model.weights.path)
    assert (scratch / "b").exists() and not (scratch / "a").exists()


def test_a_check_takes_none_of_the_options_that_change_a_store(blobcheck, store, model, configure):
    configure(f"paths = ['{store.path}']\nquarantine = true\nrepair = true\nquiet = true")
    zero(model.weights.path)
    assert blobcheck.run().returncode == 1
    assert model.weights.path.exists()


def test_protect_and_repair_use_the_directory_that_the_watch_keeps_parity_in(
    blobcheck, store, model, scratch, configure
):
    configure(f"paths = ['{store.path}']\nto = '{scratch}/parity'")
    assert blobcheck.report("protect").verdict == "clean"
    assert not (store.path / ".blobcheck/protection").exists()
    zero(model.weights.path)
    assert blobcheck.report("repair", "--offline").verdict == "clean"


def test_a_file_that_hangs_does_not_hold_a_check_with_a_deadline(blobcheck, scratch):
    os.mkfifo(scratch / "hangs")
    with open(scratch / "hangs", "r+b", buffering=0):
        done = blobcheck.run("--config", "hangs", "--deadline", "100ms")
    assert done.returncode == 3 and "did not respond in time" in done.stderr
