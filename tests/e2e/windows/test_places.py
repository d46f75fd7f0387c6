"""Where stores and state are found, and how a path may be spelled."""

import json
import shutil
from pathlib import Path

import pytest

from support import hub_stores
from support.files import KIB, invert_byte, zero
from support.made_store import Dice, write
from support.ollama_store import Store
from support.wine import HOST, as_windows


def damaged_store(path):
    store = Store(path)
    zero(store.add_model(host=HOST).weights.path)
    return store


def test_with_no_argument_it_checks_the_store_in_the_profile_and_keeps_state_in_appdata(windows):
    Store(windows.profile / ".ollama/models").add_model(host=HOST, size=9000 * KIB)
    report = windows.report(env={"BLOBCHECK_STATE_DIR": None})
    assert (report.verdict, report.store["path"]) == ("clean", r"C:\users\root\.ollama\models")
    assert list((windows.profile / "AppData/Local/blobcheck/checkpoints").iterdir())


def test_the_directory_that_the_app_gave_its_server_is_checked_too(windows, ollama, capfd, scratch):
    Store(windows.profile / ".ollama/models").add_model(host=HOST)
    ollama.env["OLLAMA_MODELS"] = place = as_windows(damaged_store(scratch / "my mod\u00e8les"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(scratch)  # It makes a directory of that name.
        with ollama:
            write(windows.profile / "AppData/Local/Ollama/server.log", capfd.readouterr().err)
    report = windows.report()
    assert [store["path"] for store in report.json["stores"]][1:] == [place]
    assert report.faults == ["zero-filled"]


def test_the_apps_directory_is_checked_despite_the_variable_and_missed_when_its_drive_is_gone(
    windows, store, scratch
):
    store.add_model(host=HOST)
    chosen = damaged_store(scratch / "drive/models")
    quoted = json.dumps(f"map[ OLLAMA_MODELS:{as_windows(chosen)} OLLAMA_NOHISTORY:false]")
    write(windows.profile / "AppData/Local/Ollama/server.log", f'msg="server config" env={quoted}')
    env = {"OLLAMA_MODELS": as_windows(store)}
    assert windows.report(env=env).faults == ["zero-filled"]
    shutil.rmtree(scratch / "drive")
    done = windows.run(env=env)
    assert done.returncode != 0 and as_windows(chosen) in done.stdout + done.stderr


def test_the_recycle_bin_at_the_top_of_a_drive_is_neither_sealed_nor_checked(windows, scratch):
    write(scratch / "drive/notes.txt", "mine")
    write(scratch / "drive/$Recycle.Bin/S-1-5/deleted.gguf", bytes(KIB))
    assert windows.run("seal", scratch / "drive").returncode == 0
    report = windows.report(scratch / "drive")
    assert (report.verdict, sum(report.blobs.values()), report.findings) == ("clean", 1, [])


def test_all_finds_a_cache_without_links_and_lm_studios_directories(windows, scratch):
    cache = hub_stores.cache_without_links(windows.profile / ".cache/huggingface/hub", Dice(1))
    write(windows.profile / ".lmstudio/models/a/b/one.gguf", bytes(KIB))
    write(scratch / "chosen/a/b/two.gguf", bytes(KIB))
    settings = json.dumps({"downloadsFolder": as_windows(scratch / "chosen")})
    write(windows.profile / ".lmstudio/settings.json", settings)
    assert windows.report("--kind", "huggingface").verdict == "clean"
    victim = max(cache.blobs, key=lambda path: len(cache.blobs[path]))
    invert_byte(victim)
    damage = {f["path"] for f in windows.report("--all").findings if f["severity"] == "damage"}
    assert damage == {str(victim.relative_to(cache.path)), "a/b/one.gguf", "a/b/two.gguf"}


def test_a_variable_inside_hf_home_is_expanded_as_python_does(windows, scratch):
    cache = hub_stores.cache_without_links(scratch / "hf/hub", Dice(2))
    env = {"HF_HOME": r"%BIG_DISK%\hf", "BIG_DISK": as_windows(scratch)}
    assert windows.report("--kind", "huggingface", env=env).store["path"] == as_windows(cache.path)


@pytest.fixture
def share(windows, scratch):
    """Wine shows the scratch directory as this share."""
    link = Path(windows.env["WINEPREFIX"], "dosdevices/unc/server/share")
    link.parent.mkdir(parents=True)
    link.symlink_to(scratch)
    yield r"\\server\share"
    shutil.rmtree(link.parents[1])


@pytest.mark.parametrize("spelling", ["upper", "slashes", "prefixed", "relative", "unc", "long"])
def test_any_spelling_of_a_path_is_checked_and_repaired(windows, scratch, share, spelling):
    name = "/".join(["\u6a21\u578b" + "x" * 150] * 3) if spelling == "long" else "Mod\u00e8les"
    store = Store(scratch / name)
    weights = store.add_model(host=HOST).weights
    write(scratch / "backup/copy", weights.data)
    zero(weights.path)
    path = {
        "upper": as_windows(store).upper(),
        "slashes": f"z:{store.path}/",
        "prefixed": "\\\\?\\" + as_windows(store),
        "relative": f"..\\{name}",
        "unc": f"{share}\\{name}",
    }.get(spelling, store)
    assert windows.report(path).faults == ["zero-filled"]
    repair = ("repair", path, "--offline", "--from", scratch / "backup")
    assert windows.report(*repair).verdict == "clean"
    assert weights.path.read_bytes() == weights.data


def test_two_spellings_of_a_directory_are_one_store(windows, scratch):
    path = as_windows(damaged_store(scratch / "Mod\u00e8les"))
    assert windows.report(path, path.upper()).faults == ["zero-filled"]
