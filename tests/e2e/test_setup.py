"""`blobcheck setup`, with a stand-in for systemctl, so that no test installs a real service."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
import tomllib

from support.files import KIB
from support.model_files import gguf, make_directory
from support.needs import ROOT, tool
from support.ollama_store import Store
from support.program import NOBODY
from support.terminal import Terminal

# It logs what changes anything, and fails at the verb in the file `fails`.
SYSTEMCTL = """#!/bin/sh
cd "${0%/*}"
if grep -qsx -- "$2" fails; then echo "No can do" >&2; exit 1; fi
case $2 in
  show) ;;
  is-*) test -e running ;;
  restart) touch running; echo "$2" >>calls ;;
  disable) rm -f running; echo "$2" >>calls ;;
  *) echo "$2" >>calls ;;
esac
"""
ODD = "a %h $HOME \"q\" 'r' \\ & <è>\n;"


class Desktop:
    """An ordinary user's home and service manager."""

    def __init__(self, blobcheck):
        self.blobcheck = blobcheck
        self.bin = blobcheck.scratch / "bin"
        self.bin.mkdir()
        self.add_program("systemctl", SYSTEMCTL)
        self.add_program("loginctl", "#!/bin/sh\necho Linger=no\n")
        blobcheck.env["PATH"] = f"{self.bin}:{blobcheck.env['PATH']}"
        self.config = blobcheck.home / ".config/blobcheck/config.toml"
        self.unit = blobcheck.home / ".config/systemd/user/blobcheck-watch.service"

    def add_program(self, name, text):
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def setup(self, *args, status=0, **options):
        if os.geteuid() == 0:
            subprocess.run(["chown", "-hR", str(NOBODY), self.blobcheck.scratch], check=True)
        (self.bin / "calls").unlink(missing_ok=True)
        done = self.blobcheck.run("setup", *args, unprivileged=True, **options)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    @property
    def calls(self):
        """Of the last run."""
        return (self.bin / "calls").read_text().split() if (self.bin / "calls").exists() else []

    @property
    def paths(self):
        return tomllib.loads(self.config.read_text())["paths"]

    @property
    def command(self):
        """Split, unescaped and expanded by the rules of systemd.service(5)."""
        line = re.search(r"^ExecStart=(.*)", self.unit.read_text(), re.M)[1]
        assert not re.search(r"[%$]", line.replace("%%", "").replace("$$", ""))

        def unescaped(match):
            return chr(int(match[1], 16)) if match[1] else match[0][1]

        words = [a or b for a, b in re.findall(r'"((?:\\.|[^"])*)"|(\S+)', line)]
        return [re.sub(r"\\x(..)|\\.|%%|\$\$", unescaped, word) for word in words]


@pytest.fixture
def desktop(blobcheck, store):
    store.add_model()
    return Desktop(blobcheck)


@pytest.fixture
def plain(scratch):
    make_directory(scratch / "plain", {"m.gguf": gguf()})
    return scratch / "plain"


def assert_systemd_accepts(unit):
    command = [tool("systemd-analyze"), "verify", "--man=no", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_it_remembers_the_path_and_starts_a_unit_that_runs_this_program(desktop, blobcheck, store):
    said = desktop.setup(store, env={"HF_HUB_OFFLINE": "1", "HF_TOKEN": "secret"})
    assert desktop.paths == [str(store.path)]
    options = "watch --repair --protect --seal --notify"
    assert shlex.join(desktop.command) == (
        f"{blobcheck.binary} {options} --config {desktop.config} --state-dir {blobcheck.state}"
    )
    assert desktop.calls == ["daemon-reload", "enable", "reset-failed", "restart"]
    assert str(desktop.unit) in said and str(desktop.config) in said
    assert "HF_HUB_OFFLINE=1" in desktop.unit.read_text()
    assert "secret" not in desktop.unit.read_text()
    assert_systemd_accepts(desktop.unit)


def test_a_dry_run_says_how_much_room_parity_takes_and_writes_nothing(desktop, blobcheck, store):
    store.add_model("large", size=16384 * KIB)
    said = desktop.setup(store, "--dry-run")
    assert str(desktop.unit) in said
    assert list(blobcheck.home.iterdir()) == [] and desktop.calls == []
    blobcheck.run("protect", store)
    taken = sum(file.stat().st_size for file in (store.path / ".blobcheck/protection").iterdir())
    assert float(re.search(r"about ([\d.]+) KiB", said)[1]) == pytest.approx(taken / KIB, rel=0.05)


def test_a_second_run_changes_nothing_also_if_the_path_is_spelled_otherwise(
    desktop, store, scratch
):
    desktop.setup(store)
    files = [desktop.config, desktop.unit]
    before = [(file.stat().st_ino, file.read_text()) for file in files]
    (scratch / "alias").symlink_to(store.path)
    assert "already running" in desktop.setup("models/", "alias")
    assert [(file.stat().st_ino, file.read_text()) for file in files] == before
    assert desktop.calls == []


def test_a_new_path_an_edit_or_a_stopped_service_makes_it_restart(desktop, store, plain):
    desktop.setup(store)
    desktop.setup(plain)
    assert "restart" in desktop.calls
    desktop.config.write_text(desktop.config.read_text() + "notify = false\nstate-dir = '~/s'\n")
    desktop.setup(plain)
    assert "restart" in desktop.calls
    assert not {"--notify", "--state-dir"} & set(desktop.command)
    (desktop.bin / "running").unlink()
    desktop.setup(plain)
    assert "restart" in desktop.calls


def test_it_says_whether_the_service_stops_at_logout(desktop, store):
    assert "loginctl enable-linger" in desktop.setup(store)
    desktop.add_program("loginctl", "#!/bin/sh\necho Linger=yes\n")
    assert "keeps running when you log out" in desktop.setup(store)


@pytest.mark.parametrize("name", [ODD, "my programs 100%"])
def test_odd_names_stay_text_in_the_configuration_and_the_unit(desktop, blobcheck, scratch, name):
    odd = scratch / name
    Store(odd / "models").add_model()
    blobcheck.binary = shutil.copy(blobcheck.binary, odd / "blobcheck")
    desktop.config = odd / "c.toml"
    desktop.setup(odd / "models", env={"BLOBCHECK_CONFIG": str(desktop.config)})
    assert desktop.paths == [str(odd / "models")]
    assert {str(blobcheck.binary), str(desktop.config)} <= set(desktop.command)
    assert_systemd_accepts(desktop.unit)
    assert subprocess.run([*desktop.command, "--help"], capture_output=True).returncode == 0


def test_with_no_service_manager_it_prints_a_command_that_watches_the_path(
    desktop, blobcheck, store
):
    (desktop.bin / "fails").write_text("show")
    said = desktop.setup(store)
    assert "No can do" in said and not desktop.unit.exists()
    program, *words = shlex.split(said.splitlines()[-1])
    assert program == str(blobcheck.binary)
    with Terminal(blobcheck, *words) as terminal:
        terminal.wait_for("verified")


def test_a_service_that_does_not_start_is_a_failure_that_names_its_log(desktop, store):
    (desktop.bin / "fails").write_text("restart")
    said = desktop.setup(store, status=1)
    assert "No can do" in said and "journalctl --user" in said


def test_a_unit_that_setup_did_not_write_is_neither_replaced_nor_removed(desktop, store):
    desktop.unit.parent.mkdir(parents=True)
    desktop.unit.write_text("[Service]\n")
    for args in ([store], ["--remove"]):
        assert str(desktop.unit) in desktop.setup(*args, status=1)
    assert desktop.unit.read_text() == "[Service]\n" and not desktop.config.exists()


@pytest.mark.parametrize("fails", ["nothing", "show"])
def test_remove_leaves_no_unit_even_with_a_broken_configuration(desktop, store, fails):
    desktop.setup(store)
    wants = desktop.unit.parent / "default.target.wants"
    wants.mkdir()
    (wants / desktop.unit.name).symlink_to(desktop.unit)
    desktop.config.write_text("broken")
    (desktop.bin / "fails").write_text(fails)
    desktop.setup("--remove", "--dry-run")
    assert desktop.unit.exists()
    desktop.setup("--remove")
    assert list(desktop.unit.parent.rglob("blobcheck*")) == []
    assert ("disable" in desktop.calls) == (fails == "nothing")
    assert "no service to remove" in desktop.setup("--remove")


def test_remove_with_a_path_forgets_it_and_stops_the_service_only_after_the_last(
    desktop, store, plain
):
    desktop.setup(store, plain)
    shutil.rmtree(plain)
    desktop.setup(plain, "--remove")
    assert desktop.paths == [str(store.path)] and "restart" in desktop.calls
    assert "is not among the paths" in desktop.setup(plain, "--remove")
    desktop.setup(store, "--remove")
    assert desktop.paths == [] and desktop.calls == ["disable"]


def test_forgetting_a_path_leaves_the_service_of_another_configuration_alone(desktop, store):
    desktop.setup(store)
    desktop.setup(store, "--no-service", "--config", "other.toml")
    desktop.setup(store, "--remove", "--config", "other.toml")
    assert desktop.calls == []


def test_an_edited_file_keeps_its_comments_its_mode_and_its_symlink(desktop, scratch, plain):
    text = b"# mine\r\npaths = [\r\n\t'~/a',  # the big disk\r\n]\r\nparity = 5 # more"
    real = scratch / "dotfile"
    real.write_bytes(text)
    real.chmod(0o600)
    desktop.config.parent.mkdir(parents=True)
    desktop.config.symlink_to(real)
    desktop.setup(plain, "--no-service")
    assert real.read_bytes() == text.replace(b"]", f'\t"{plain}",\r\n]'.encode())
    assert desktop.config.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert not desktop.unit.exists()
    desktop.setup(plain, "--remove")
    assert real.read_bytes() == text


def test_a_path_that_is_absent_or_not_utf8_is_refused_and_nothing_is_written(
    desktop, store, scratch
):
    assert "does not exist" in desktop.setup(store, "typo", status=2)
    os.mkdir(bytes(scratch) + b"/\xff")
    assert "not UTF-8" in desktop.setup(store, b"\xff", status=1)
    assert not desktop.config.exists()


def test_with_no_path_it_takes_the_stores_found_and_offers_comfyui(desktop, blobcheck, store):
    comfy = blobcheck.home / "ai/ComfyUI/models"
    make_directory(comfy, {"m.gguf": gguf()})
    blobcheck.env["OLLAMA_MODELS"] = str(store.path)
    assert f"setup {comfy}" in desktop.setup("--no-service")
    assert str(store.path) in desktop.paths and str(comfy) not in desktop.paths
    for answer in "ny":
        with Terminal(blobcheck, "setup", "--no-service") as terminal:
            terminal.wait_for("[y/N]")
            terminal.type(answer + "\n")
            assert terminal.wait() == 0
        assert (str(comfy) in desktop.paths) == (answer == "y")


def test_an_empty_cache_is_not_remembered_so_a_bare_check_is_clean(desktop, blobcheck, store):
    for name in (".cache/huggingface/hub", ".lmstudio/models"):
        (blobcheck.home / name).mkdir(parents=True)
    desktop.setup("--no-service", env={"OLLAMA_MODELS": str(store.path)})
    assert blobcheck.report().verdict == "clean"


def test_it_names_a_store_that_a_bare_check_will_no_longer_cover(desktop, store, plain):
    env = {"OLLAMA_MODELS": str(store.path)}
    assert f"Not covered: {store.path}" in desktop.setup(plain, env=env)
    assert f"Not covered: {store.path}" not in desktop.setup(store, env=env)


def test_root_gets_a_guarding_unit_as_confined_as_the_packaged_one(
    desktop, blobcheck, store, scratch
):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    said = blobcheck.run("setup", store, "--dry-run").stdout
    assert "/etc/systemd/system/blobcheck-watch.service" in said
    lines = re.findall(r"^  \| (.*)", said, re.M)
    desktop.unit = scratch / "blobcheck-watch.service"
    desktop.unit.write_text("\n".join(lines))
    assert "--guard" in desktop.command
    packaged = (ROOT / "packaging/systemd/blobcheck-watch.service").read_text()
    limits = re.findall(
        r"^(?:Protect|Restrict|SystemCall|Private|NoNew|Watchdog).*", packaged, re.M
    )
    assert limits and set(limits) <= set(lines)
    assert_systemd_accepts(desktop.unit)


def what_root_would_do(blobcheck, *args, **env):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return blobcheck.run("setup", *args, "--dry-run", env=env).stdout


def test_roots_unit_keeps_its_state_where_every_users_status_looks(desktop, blobcheck, store):
    del blobcheck.env["BLOBCHECK_STATE_DIR"]
    said = what_root_would_do(blobcheck, store)
    assert "--state-dir /var/lib/blobcheck\n" in said
    assert "guarding" not in said  # This is not the server's store.


@pytest.mark.parametrize("obstacle", ["none", "packaged", "program", "directory", "configuration"])
def test_root_replaces_no_running_service_and_runs_nothing_of_another_user(
    desktop, blobcheck, store, scratch, obstacle
):
    (scratch / "own").mkdir()
    blobcheck.binary = shutil.copy(blobcheck.binary, scratch / "own/blobcheck")
    for path in (scratch, scratch / "own", blobcheck.home):
        path.chmod(0o755)
    what_root_would_do(blobcheck, store)
    if obstacle == "packaged":
        (desktop.bin / "running").touch()
    elif obstacle == "directory":
        (scratch / "own").chmod(0o777)
    elif obstacle != "none":
        os.chown(blobcheck.binary if obstacle == "program" else blobcheck.home, NOBODY, -1)
    assert ("setup would stop" in what_root_would_do(blobcheck, store)) == (obstacle != "none")
