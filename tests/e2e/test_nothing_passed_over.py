"""Every store is checked or named, and a command that only looks changes nothing."""

import os
import shlex
from pathlib import Path

import pytest

from support.every_store import GENERATORS, generate
from support.files import contents_of, zero
from support.made_store import Dice, write
from support.ollama_store import Store

NO_VARIABLE = {"OLLAMA_MODELS": None}
HOME_PLACES = {
    "ollama": ".ollama/models",
    "hf-cache": ".cache/huggingface/hub",
    "npm": ".npm",
    "docker-model-runner": ".docker/models",
    "ramalama": ".local/share/ramalama",
}


def checked(report, below):
    """The machine's own stores, if it has any, are none of a test's business."""
    paths = {Path(store["path"]) for store in report.json["stores"] if "kind" in store}
    return {path for path in paths if path.is_relative_to(below)}


def notices(report, below):
    """Maps what is named as not checked to the message."""
    named = {
        Path(store["path"], finding["path"]).resolve(): finding["message"]
        for store in report.json["stores"]
        for finding in store["findings"]
        if finding["kind"] == "not-checked"
    }
    return {path: message for path, message in named.items() if path.is_relative_to(below)}


@pytest.fixture
def at_home(blobcheck):
    return {generate(kind, blobcheck.home / place).path for kind, place in HOME_PLACES.items()}


def test_a_home_means_the_store_in_each_of_its_usual_locations(blobcheck, scratch, at_home):
    second = generate("ollama", blobcheck.home / "models").path
    for home in (blobcheck.home, scratch / "another home"):
        report = blobcheck.report(blobcheck.home, env={"HOME": str(home)})
        assert (checked(report, scratch), notices(report, scratch)) == (at_home | {second}, {})


def test_a_bare_check_reports_the_other_usual_locations_and_all_checks_them(
    blobcheck, scratch, at_home
):
    env = {"OLLAMA_MODELS": str(Store(scratch / "chosen").path)}
    bare = blobcheck.report(env=env)
    assert (bare.verdict, set(notices(bare, scratch))) == ("clean", at_home)
    text = blobcheck.run(env=env).stdout
    assert all(f"add --all, or run blobcheck {path}\n" in text for path in at_home)
    everything = blobcheck.report("--all", env=env)
    assert checked(everything, scratch) == at_home | {scratch / "chosen"}
    assert notices(everything, scratch) == {}


def test_all_with_a_kind_checks_that_kind_and_with_a_store_is_refused(blobcheck, scratch, at_home):
    assert checked(blobcheck.report("--all", "--kind", "npm"), scratch) == {blobcheck.home / ".npm"}
    assert blobcheck.run("--all", blobcheck.home).returncode == 2


def test_all_does_not_pass_when_the_store_that_a_variable_names_is_gone(blobcheck, at_home):
    assert "no-store" in blobcheck.report("--all").faults


@pytest.mark.parametrize(
    ("layout", "variable", "value", "place"),
    [
        ("ollama", "OLLAMA_MODELS", ' "{}/x" ', "x"),
        ("ollama", "OLLAMA_MODELS", "'{}/x'", "x"),
        ("hf-cache", "HF_HUB_CACHE", "~/x", "home/x"),
        ("hf-cache", "HF_HOME", "$TOP/x", "x/hub"),
        ("hf-cache", "HF_HOME", "${{TOP}}/$UNSET", "$UNSET/hub"),
        ("hf-cache", "XDG_CACHE_HOME", "{}/x", "x/huggingface/hub"),
        ("hf-cache", "LLAMA_CACHE", "{}/x", "x"),
        ("docker-model-runner", "MODELS_PATH", "{}/x", "x"),
        ("ramalama", "XDG_DATA_HOME", "{}/x", "x/ramalama"),
        ("npm", "npm_config_cache", "{}/x", "x"),
        ("registry", "REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY", "{}/x", "x"),
    ],
)
def test_a_store_is_found_where_its_applications_variable_puts_it(
    blobcheck, scratch, layout, variable, value, place
):
    made = generate(layout, scratch / place)
    env = NO_VARIABLE | {"TOP": str(scratch), variable: value.format(scratch)}
    for option in (["--kind", made.kind], ["--all"]):
        assert checked(blobcheck.report(*option, env=env), scratch) == {made.path}


@pytest.mark.parametrize("place", ["ollama", "ollama/models", "ollama/.ollama/models"])
def test_the_store_of_a_distributions_package_is_checked(blobcheck, scratch, mount, place):
    mount(scratch / "lib")
    zero(Store(scratch / "lib" / place).add_model().weights.path)
    private = ["unshare", "--mount", "sh", "-c", 'mount --bind lib /var/lib && exec "$@"', "-"]
    report = blobcheck.report(env=NO_VARIABLE, wrapper=private)
    assert (report.verdict, checked(report, "/var/lib")) == ("damaged", {Path("/var/lib", place)})


def test_a_store_in_a_store_and_one_behind_a_symlink_are_reported_with_a_command_that_checks_them(
    blobcheck, scratch, store
):
    store.add_model()
    inner = generate("oci", store.path / "old/images")
    linked = generate("hf-cache", scratch / "disk/cache")
    (store.path / "more").symlink_to(linked.path)
    zero(inner.victim)
    zero(linked.victim)
    report = blobcheck.report(store)
    assert (report.verdict, set(notices(report, scratch))) == ("clean", {inner.path, linked.path})
    for message in notices(report, scratch).values():
        _, *words = shlex.split(message.rpartition("run ")[2])
        assert blobcheck.report(*words).verdict == "damaged"


def test_a_usual_location_on_a_drive_that_is_not_mounted_is_no_store(blobcheck, scratch):
    Store(blobcheck.home / ".ollama/models").add_model()
    (blobcheck.home / "models").symlink_to(scratch / "unmounted/models")
    message = blobcheck.report(blobcheck.home).finding("no-store")["message"]
    assert f"{blobcheck.home}/models is a symlink to {scratch}/unmounted/models" in message


@pytest.mark.parametrize("link", [".cache", ".cache/huggingface", ".ollama"])
def test_a_symlink_to_nowhere_on_the_way_to_a_usual_location_is_reported_and_all_does_not_pass(
    blobcheck, scratch, store, link
):
    store.add_model()
    env = {"OLLAMA_MODELS": str(store.path)}
    gone = scratch / "unmounted"
    (blobcheck.home / link).parent.mkdir(exist_ok=True)
    (blobcheck.home / link).symlink_to(gone)
    assert set(notices(blobcheck.report(env=env), scratch)) == {gone}
    assert "no-store" in blobcheck.report(blobcheck.home, env=env).faults
    assert "no-store" in blobcheck.report("--all", env=env).faults


@pytest.mark.parametrize("variable", ["HF_HUB_CACHE", "LLAMA_CACHE", "npm_config_cache"])
def test_an_absent_location_that_a_variable_names_is_reported_and_all_does_not_pass(
    blobcheck, scratch, variable
):
    Store(blobcheck.home / ".ollama/models").add_model()
    gone = blobcheck.home / "unmounted/cache"
    env = NO_VARIABLE | {variable: str(gone)}
    for args in ([], [blobcheck.home]):
        report = blobcheck.report(*args, env=env)
        assert (report.verdict, set(notices(report, scratch))) == ("clean", {gone})
        assert variable in notices(report, scratch)[gone]
    assert "no-store" in blobcheck.report("--all", env=env).faults


@pytest.mark.parametrize("variable", ["HF_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"])
def test_a_variable_that_only_leads_towards_a_location_must_exist_but_may_have_no_store_yet(
    blobcheck, scratch, variable
):
    Store(blobcheck.home / ".ollama/models").add_model()
    env = NO_VARIABLE | {variable: str(blobcheck.home / "new")}
    assert blobcheck.report("--all", env=env).faults == ["no-store"]
    (blobcheck.home / "new").mkdir()
    for args in ([], [blobcheck.home], ["--all"]):
        report = blobcheck.report(*args, env=env)
        assert (report.verdict, notices(report, scratch)) == ("clean", {})


@pytest.mark.parametrize(
    ("layout", "link", "rest"),
    [("hf-cache", ".cache/huggingface", "hub"), ("ollama", ".ollama", "models")],
)
def test_a_home_is_checked_through_a_symlink_with_what_else_lies_behind_it(
    blobcheck, scratch, layout, link, rest
):
    zero(generate(layout, scratch / "big" / rest).victim)
    (blobcheck.home / link).parent.mkdir(exist_ok=True)
    (blobcheck.home / link).symlink_to(scratch / "big")
    report = blobcheck.report(blobcheck.home)
    assert (report.verdict, notices(report, scratch)) == ("damaged", {})
    assert checked(report, scratch) == {blobcheck.home / link / rest}
    generate("oci", scratch / "big/old/images")
    assert blobcheck.home / link / "old/images" in checked(
        blobcheck.report(blobcheck.home), scratch
    )


@pytest.mark.parametrize("layout", ["ollama", "oci"])
@pytest.mark.parametrize("place", ["blobs/old", "blobs/old/deeper", "manifests/bak"])
def test_a_store_among_a_stores_own_files_is_reported(blobcheck, scratch, store, layout, place):
    store.add_model()
    inner = generate(layout, store.path / place).path
    assert set(notices(blobcheck.report(store), scratch)) == {inner}


@pytest.mark.parametrize("layout", GENERATORS)
def test_litter_among_a_stores_own_files_is_no_store(blobcheck, scratch, layout):
    made = generate(layout, scratch / "store")
    write(made.victim.parent / "litter/notes.txt", "mine")
    write(made.victim.parent / ".DS_Store", "")
    assert notices(blobcheck.report(*made.args), "/") == {}


def test_all_is_advised_only_where_it_would_check_the_store(blobcheck, scratch, store, at_home):
    def with_advice(*args, env):
        named = notices(blobcheck.report(*args, env=env), scratch)
        assert named
        return {path for path, message in named.items() if "--all" in message}

    env = NO_VARIABLE | {"HF_HUB_CACHE": str(generate("hf-cache", scratch / "chosen").path)}
    assert with_advice("--kind", "huggingface", env=env) == {
        blobcheck.home / HOME_PLACES["hf-cache"]
    }
    assert with_advice("--kind", "huggingface", "--all", env=env) == set()
    assert with_advice(store, env=env) == set()


def test_an_unreadable_directory_in_a_store_is_reported_and_lost_and_found_is_not(
    blobcheck, scratch, store
):
    store.add_model()
    for name in ("private", "lost+found"):
        (store.path / name).mkdir(mode=0)
    report = blobcheck.report(store, "--no-state", unprivileged=True)
    assert (report.verdict, set(notices(report, scratch))) == ("clean", {store.path / "private"})


@pytest.mark.parametrize("layout", GENERATORS)
def test_a_store_with_nothing_beside_it_gets_no_such_notice(blobcheck, scratch, layout):
    made = generate(layout, scratch / "store")
    assert notices(blobcheck.report(*made.args), "/") == {}


@pytest.mark.parametrize("place", ["disk/empty/models", "disk", "disk/beside", "disk/old/models"])
def test_an_empty_store_says_so_and_names_the_models_near_it(blobcheck, scratch, place):
    env = {"OLLAMA_MODELS": str(Store(scratch / "disk/empty").path)}
    Store(scratch / place).add_model()
    report = blobcheck.report(env=env)
    assert (report.verdict, set(notices(report, scratch))) == ("clean", {scratch / place})
    assert "empty" in report.store["notes"][0]
    assert "This store is empty" in blobcheck.run(env=env).stdout


def test_a_store_with_a_model_is_not_called_empty_by_a_shard_that_has_none_of_it(blobcheck, store):
    store.add_model()
    assert all("empty" not in blobcheck.run(store, "--shard", f"{i}/9").stdout for i in range(9))


def test_an_empty_store_names_the_one_that_the_services_unit_sets(blobcheck, scratch, store):
    real = Store(scratch / "far/away/my models")
    real.add_model()
    write(
        blobcheck.home / ".config/systemd/user/ollama.service.d/override.conf",
        f'[Service]\nEnvironment="OLLAMA_HOST=127.0.0.1" "OLLAMA_MODELS={real.path}"\n',
    )
    assert set(notices(blobcheck.report(store), scratch)) == {real.path}


def test_an_empty_store_names_the_one_that_a_running_server_uses(blobcheck, scratch, ollama):
    empty = Store(scratch / "far/away/models")
    with ollama:
        assert ollama.path in notices(blobcheck.report(empty), scratch)
    assert notices(blobcheck.report(empty), scratch) == {}


def scatter(scratch, dice):
    """Stores of every kind in, beside and behind each other, among links and foreign files."""
    tree, stores = scratch / "tree", []
    directories = [tree, tree / "a/b", tree / "home"]
    layouts = [layout for layout in GENERATORS if layout != "generic"]
    for number, layout in enumerate(dice.sample(layouts, dice.randint(3, len(layouts)))):
        name = dice.choice([f"s{number}x", HOME_PLACES.get(layout, f"s{number}x"), "models", "hub"])
        parent = dice.choice(directories)
        path = parent / name
        if os.path.lexists(parent / Path(name).parts[0]):
            path = parent / f"s{number}x"
        if dice.random() < 0.25:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(scratch / f"disk/{number}")
            path = scratch / f"disk/{number}"
        elif layout != "guessed":
            directories += [path, path / "inner"]
        stores.append(generate(layout, path, dice.random()))
    for directory in [*directories, scratch / "state/checkpoints", scratch / "state/stamps"]:
        for name in ("notes.txt", "epoch-40.pt", f".draft-{dice.hex(16)}"):
            os.utime(write(directory / name, dice.randbytes(99)), (1e9, 1e9))
        if dice.maybe():
            (directory / "loop").symlink_to(dice.choice([tree, directory, "nowhere"]))
    for store in stores:
        if dice.maybe():
            zero(store.victim)
    return tree, stores


def ways_to(path, tree):
    return [
        path,
        *(link for link in tree.rglob("*") if link.is_symlink() and link.readlink() == path),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_scattered_stores_are_all_checked_or_named_and_no_foreign_file_changes(
    blobcheck, scratch, seed
):
    tree, stores = scatter(scratch, Dice(seed))
    roots = {store.path for store in stores}
    before = contents_of(scratch)
    env = NO_VARIABLE | {"HOME": str(tree)}
    for command in (["check"], ["prestart", "--strict"], ["repair", "--dry-run", "--offline"]):
        report = blobcheck.report(*command, tree, env=env)
        seen, named = (
            {path.resolve() for path in checked(report, scratch)},
            notices(report, scratch),
        )
        walked = {
            Path(store["path"]).resolve()
            for store in report.json["stores"]
            if store.get("kind") in ("files", "generic")
        }
        is_walked = any(store.get("kind") == "generic" for store in report.json["stores"])
        for store in stores:
            if store.kind == "files":
                around = {store.path, *store.path.parents}
                assert store.path in seen or around & (set(named) | walked), store.path
            elif store.kind != "generic":
                is_nested = any(set(way.parents) & roots for way in ways_to(store.path, tree))
                assert store.path in seen or (is_nested and store.path in named), store.path
            elif not (is_walked and store.path.is_relative_to(tree)):
                assert all(set(blob.parents) & (seen | set(named)) for blob in store.blobs)
    write(scratch / "report.json", blobcheck.run(tree, "--format", "json").stdout)
    for command in (["merge", "report.json"], ["quarantine", "list", tree], ["--quick", tree]):
        blobcheck.run(*command, env=env)
    (scratch / "report.json").unlink()
    after = contents_of(scratch)
    assert [name for name in before if after.get(name) != before[name]] == []
    assert all(name.startswith("state/") for name in set(after) - set(before))
