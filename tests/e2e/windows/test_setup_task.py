"""`setup` on Windows, short of registering the task."""

import re
from xml.etree import ElementTree

import tomllib

from support.wine import HOST, as_windows


def test_a_dry_run_shows_a_task_that_runs_this_program_and_writes_nothing(windows, store, scratch):
    store.add_model(host=HOST)
    config = scratch / "R&D modèles/config.toml"
    done = windows.run("setup", store, "--dry-run", env={"BLOBCHECK_CONFIG": as_windows(config)})
    assert done.returncode == 0, done.stderr
    task = ElementTree.fromstring("\n".join(re.findall(r"^  \| (.*)", done.stdout, re.M)))
    assert task.findtext(".//{*}Command") == as_windows(windows.binary)
    assert task.findtext(".//{*}Arguments").startswith(
        f'watch --repair --protect --seal --notify --config "{as_windows(config)}"'
    )
    assert not config.parent.exists()
    assert not (windows.profile / "AppData/Roaming/blobcheck").exists()


def test_a_bare_check_covers_the_path_that_setup_keeps_in_appdata(windows, store):
    store.add_model(host=HOST)
    assert windows.run("setup", store, "--no-service").returncode == 0
    config = windows.profile / "AppData/Roaming/blobcheck/config.toml"
    assert tomllib.loads(config.read_text())["paths"] == [as_windows(store)]
    report = windows.report()
    assert (report.verdict, report.store["path"]) == ("clean", as_windows(store))


def test_a_backslash_that_toml_takes_for_an_escape_is_explained(windows, scratch):
    (scratch / "c.toml").write_text('paths = ["D:\\new"]')
    done = windows.run("--config", scratch / "c.toml")
    assert done.returncode == 2 and "backslash" in done.stderr
