"""What a directory argument and --all cover, and what keeps them from passing."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support.every_store import GENERATORS, generate
from support.files import zero
from support.made_store import write
from support.model_files import list_of, safetensors
from support.needs import tool
from support.ollama_store import Store
from support.shim import Fault, Shim

NO_VARIABLE = {"OLLAMA_MODELS": None}
RECOGNISED = [layout for layout in GENERATORS if layout not in ("files", "guessed", "generic")]
WEIGHTS = safetensors()


def faults_by_path(report):
    return sorted(
        (Path(store["path"], finding["path"]).resolve(), finding["kind"])
        for store in report.json["stores"]
        for finding in store["findings"]
        if finding["severity"] != "notice"
    )


def sealed(directory, name="a.safetensors"):
    write(directory / name, WEIGHTS)
    write(directory / "SHA256SUMS", list_of({name: WEIGHTS}))
    return directory


def verified(report):
    return sum(store["blobs"]["verified"] for store in report.json["stores"])


@pytest.mark.parametrize("beside", ["hub", "other"])
@pytest.mark.parametrize("place", ["", "a/b/c", ".hidden"])
def test_every_store_below_a_directory_is_checked(blobcheck, scratch, beside, place):
    first = generate("hf-cache", scratch / "usb" / beside)
    others = [generate(layout, scratch / "usb" / place / layout) for layout in RECOGNISED]
    report = blobcheck.report(scratch / "usb")
    assert {s["path"] for s in report.json["stores"]} == {str(s.path) for s in (first, *others)}
    assert report.verdict == "clean"
    assert [f for f in report.findings if f["kind"] == "not-checked"] == []


def test_a_kind_covers_its_stores_at_any_depth_and_names_the_others(blobcheck, scratch):
    cache = generate("hf-cache", scratch / "usb/hub")
    zero(Store(scratch / "usb/old/backup").add_model().weights.path)
    report = blobcheck.report(scratch / "usb", "--kind", "ollama")
    assert report.faults == ["zero-filled"]
    assert str(cache.path) in report.finding("not-checked")["message"]


def test_no_number_of_directories_hides_a_store_or_a_sealed_directory(blobcheck, scratch):
    generate("hf-cache", scratch / "usb/hub")
    for number in range(10_050):
        (scratch / f"usb/{number}").mkdir()
    zero(Store(scratch / "usb/z/z/ollama").add_model().weights.path)
    zero(sealed(scratch / "usb/z/z/plain") / "a.safetensors")
    assert blobcheck.report(scratch / "usb").faults == ["zero-filled", "zero-filled"]


def test_a_walk_that_outlasts_the_deadline_does_not_keep_a_usual_store_from_its_check(
    blobcheck, scratch
):
    zero(Store(scratch / "usb/models").add_model().weights.path)
    for number in range(3000):
        (scratch / f"usb/{number}").mkdir()
    slow = [
        tool("strace"),
        "-f",
        "-o",
        "/dev/null",
        "-e",
        "trace=getdents64",
        "-e",
        "inject=getdents64:delay_enter=2000",
    ]
    report = blobcheck.report(scratch / "usb", "--deadline", "4s", wrapper=slow)
    assert report.faults == ["not-reached", "zero-filled"]


@pytest.mark.parametrize("options", [[], ["--kind", "ollama"]])
@pytest.mark.parametrize("closed", ["backup", ".ollama"])
def test_a_directory_that_cannot_be_read_beside_a_store_is_not_clean(
    blobcheck, scratch, options, closed
):
    def faults():
        return blobcheck.report(scratch / "usb", *options, "--no-state", unprivileged=True).faults

    Store(scratch / "usb/models").add_model()
    for name in (".private", "disk/lost+found"):
        (scratch / "usb" / name).mkdir(mode=0, parents=True)
    assert faults() == []
    (scratch / "usb" / closed).mkdir(mode=0)
    assert faults() == ["unreadable"]


@pytest.fixture(params=["model files", "a directory of them", "a store", "a usual store"])
def root(request, scratch):
    """A clean directory, by what a symlink in it sits beside."""
    root = scratch / "root"
    if request.param.endswith("store"):
        Store(root / ("models" if "usual" in request.param else "ollama")).add_model()
        return root
    return sealed(root, "a.safetensors" if request.param == "model files" else "x/y/a.safetensors")


def test_a_directory_symlink_is_followed_and_its_target_is_checked_once(blobcheck, scratch, root):
    disk = scratch / "disk"
    cut = write(disk / "deep/er/cut.safetensors", WEIGHTS[:-1])
    for name, target in (("a", disk / "deep"), ("b", disk), ("c", disk), ("self", root)):
        (root / name).symlink_to(target)
    (disk / "back").symlink_to(root)
    assert faults_by_path(blobcheck.report(root)) == [(cut, "truncated")]


@pytest.mark.parametrize("name", ["checkpoints", "sd1.5", "FLUX.1-dev", "flux.dev", "models.old"])
def test_a_dangling_directory_symlink_is_no_store(blobcheck, scratch, root, name):
    (root / name).symlink_to(scratch / "unplugged/models")
    report = blobcheck.report(root)
    assert [finding["kind"] for finding in report.findings] == ["no-store"]
    assert str(scratch / "unplugged/models") in report.findings[0]["message"]
    assert blobcheck.run("quarantine", "list", root).returncode == 0


def test_symlinks_far_from_any_model_or_upwards_or_to_files_are_no_fault(blobcheck, scratch, root):
    write(scratch / "elsewhere/deep/cut.safetensors", WEIGHTS[:-1])
    (root / "project").mkdir()
    (root / "project/build").symlink_to("gone")
    (root / "project/data").symlink_to(scratch / "elsewhere")
    (root / "up").symlink_to("..")
    (root / "notes.txt").symlink_to("gone.txt")
    (root / "pictures").symlink_to(write(scratch / "pictures/cat.png", "meow").parent)
    assert blobcheck.report(root).verdict == "clean"


def test_a_symlink_to_a_store_is_followed_wherever_it_is(blobcheck, scratch, root):
    zero(Store(scratch / "disk/store").add_model().weights.path)
    (root / ".config").mkdir()
    (root / ".config/link").symlink_to(scratch / "disk/store")
    assert blobcheck.report(root).faults == ["zero-filled"]


def test_a_directory_of_symlinks_alone_is_covered(blobcheck, scratch):
    (scratch / "root").mkdir()
    (scratch / "root/loras").symlink_to(sealed(scratch / "disk", "deep/a.safetensors"))
    report = blobcheck.report(scratch / "root")
    assert (report.verdict, verified(report)) == ("clean", 1)
    (scratch / "root/checkpoints").symlink_to(scratch / "unplugged")
    assert blobcheck.report(scratch / "root").faults == ["no-store"]


def test_a_sealed_directory_that_was_moved_behind_a_symlink_keeps_its_digests(blobcheck, scratch):
    root = sealed(scratch / "root", "loras/a.safetensors")
    (root / "loras").symlink_to((root / "loras").rename(scratch / "disk"))
    report = blobcheck.report(root)
    assert (report.verdict, verified(report)) == ("clean", 1)
    cut = write(scratch / "disk/new.safetensors", WEIGHTS[:-1])
    assert faults_by_path(blobcheck.report(root)) == [(cut, "truncated")]


def test_listed_files_on_an_unplugged_disk_are_not_missing_and_keep_their_lines(blobcheck, scratch):
    root = sealed(scratch / "root", "loras/a.safetensors")
    shutil.rmtree(root / "loras")
    assert blobcheck.report(root).faults == ["missing"]
    (root / "loras").symlink_to(scratch / "unplugged")
    assert blobcheck.report(root).faults == ["no-store"]
    assert blobcheck.run("seal", root, "--update").returncode == 1
    assert "loras/a.safetensors" in (root / "SHA256SUMS").read_text()


@pytest.mark.parametrize("has_own_models", [True, False])
def test_all_follows_the_symlinks_among_lm_studios_models(blobcheck, scratch, has_own_models):
    Store(blobcheck.home / ".ollama/models").add_model()
    models = blobcheck.home / ".lmstudio/models"
    models.mkdir(parents=True)
    if has_own_models:
        sealed(models, "acme/tiny/a.safetensors")
    (models / "other").symlink_to(scratch / "disk")
    for args in (["--all"], [blobcheck.home]):
        assert blobcheck.report(*args, env=NO_VARIABLE).faults == ["no-store"]
    write(scratch / "disk/big/cut.safetensors", WEIGHTS[:-1])
    for args in (["--all"], [blobcheck.home]):
        assert blobcheck.report(*args, env=NO_VARIABLE).faults == ["truncated"]


@pytest.mark.parametrize("setting", ["pointer", "downloads", "unit"])
def test_all_does_not_pass_while_a_directory_that_a_setting_names_is_absent(
    blobcheck, scratch, setting
):
    Store(blobcheck.home / ".ollama/models").add_model()
    disk = scratch / "disk"
    name, text = {
        "pointer": (".lmstudio-home-pointer", str(disk)),
        "downloads": (".lmstudio/settings.json", json.dumps({"downloadsFolder": str(disk)})),
        "unit": (
            ".config/systemd/user/ollama.service",
            f"[Service]\nEnvironment=OLLAMA_MODELS=/overridden OLLAMA_MODELS={disk}",
        ),
    }[setting]
    write(blobcheck.home / name, text)
    assert faults_by_path(blobcheck.report("--all", env=NO_VARIABLE)) == [(disk, "no-store")]
    assert blobcheck.report(env=NO_VARIABLE).verdict == "clean"
    disk.mkdir()
    assert blobcheck.report("--all", env=NO_VARIABLE).verdict == "clean"


@pytest.mark.parametrize("error", ["EPERM", "EIO"])
@pytest.mark.parametrize("call", ["stat", "open", "list"])
@pytest.mark.parametrize("layout", ["hf-cache", "npm"])
def test_an_error_at_a_default_location_makes_all_incomplete(
    blobcheck, tmp_path, layout, call, error
):
    """The shim spoils only the calls on this test's scratch directory, where the home is."""
    generate(layout, blobcheck.home / {"npm": ".npm"}.get(layout, ".cache/huggingface/hub"))
    blobcheck.env["OLLAMA_MODELS"] = str(Store(tmp_path / "models").path)
    assert blobcheck.report("--all").verdict == "clean"
    done = Shim(blobcheck).run(["--all", "--no-state"], Fault(call, 0, error, lasts=True))
    assert done.returncode == 3, done.stdout


def test_a_snapshot_with_no_files_is_missing_unless_a_download_is_in_progress(blobcheck, scratch):
    cache = generate("hf-cache", scratch / "hub")
    snapshot = min(cache.path.glob("*--*/snapshots/*/"))
    assert blobcheck.report(cache.path).verdict == "clean"
    shutil.rmtree(snapshot)
    write(snapshot / ".DS_Store", "litter")
    for partial in cache.path.rglob("*.incomplete"):
        os.utime(partial, (1e9, 1e9))
    for partial in cache.path.rglob("*.downloadInProgress"):
        os.utime(partial, (1e9, 1e9))
    assert faults_by_path(blobcheck.report(cache.path)) == [(snapshot, "missing")]
    assert blobcheck.report(snapshot).faults == ["missing"]
    write(snapshot.parent.parent / "blobs" / f"{'a' * 64}.incomplete", "arriving")
    assert blobcheck.report(cache.path).faults == ["unstable"]


@pytest.mark.parametrize("how", ["named", "default", "among other files"])
def test_ollama_blobs_without_manifests_get_a_warning(blobcheck, how):
    store = Store(blobcheck.home / ".ollama/models")
    store.add_model()
    args = [] if how == "default" else [store]
    assert "warnings" not in blobcheck.report(*args, env=NO_VARIABLE).json
    shutil.rmtree(store.path / "manifests")
    if how == "among other files":
        write(store.path / "README", "copied from the old laptop")
    report = blobcheck.report(*args, env=NO_VARIABLE)
    (warning,) = report.json["warnings"]
    assert "next start deletes" in warning and report.blobs["verified"] == 3
