"""How the scripts install packages, with stand-ins for Debian's tools."""

import os
import shutil
import signal
import subprocess

import pytest

from support.needs import ROOT, tool
from support.program import NOBODY, PATIENCE

STAND_INS = {
    "dpkg-query": 'case " $ABSENT " in *" $4 "*) exit 1 ;; *) echo installed ;; esac',
    "apt-get": """echo "apt-get $*"
        case $1 in
          install) cd "$DPKG_ROOT" && eval "$POSTINST" ;;
          download) [ -z "$OFFLINE" ] && touch package.deb ;;
        esac""",
    "dpkg-deb": 'mkdir -p "$3/usr/bin" && cp /bin/true "$3/usr/bin/promtool"',
    "systemctl": 'echo "systemctl $*"',
    "sudo": 'printf "sudo "; exec "$@"',
}
WANTS = "etc/systemd/system/multi-user.target.wants"
POLICY = "usr/sbin/policy-rc.d"
# What Debian's packages do.
ENABLE = f"""
    ln -s /lib/new.service {WANTS}/new.service
    ln -s /lib/new.service etc/systemd/system/alias.service
    mkdir etc/systemd/user/sockets.target.wants
    ln -s /lib/new.socket etc/systemd/user/sockets.target.wants/new.socket
    ln -s ../init.d/new etc/rc2.d/S01new
    mv etc/rc2.d/S01old etc/rc2.d/S02old
"""


class Machine:
    """Runs the scripts as an ordinary user, with a directory in place of the system's root."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.root = scratch / "machine"
        shutil.copytree(ROOT / "scripts", scratch / "scripts")
        for name, script in STAND_INS.items():
            (scratch / name).write_text(f"#!/bin/sh\n{script}\n")
            (scratch / name).chmod(0o755)
        for directory in (WANTS, "etc/systemd/user", "etc/rc2.d", "usr/sbin"):
            (self.root / directory).mkdir(parents=True)
        (self.root / WANTS / "old.service").symlink_to("/lib/old.service")
        (self.root / "etc/rc2.d/S01old").symlink_to("../init.d/old")

    def run(self, command, status=0, **env):
        """Gives the standard error."""
        user = NOBODY if os.geteuid() == 0 else None
        for path in [self.root, *self.root.rglob("*")] if user else []:
            os.lchown(path, user, user)
        done = subprocess.run(
            ["bash", "-euc", f"source scripts/common.sh; {command}"],
            cwd=self.scratch,
            env={"PATH": f"{self.scratch}:/usr/bin:/bin", "DPKG_ROOT": str(self.root)}
            | {"BLOBCHECK_TOOLS": str(self.root / "tools"), **env},
            user=user,
            # A background job ignores SIGINT, and a shell cannot trap what it starts by ignoring.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        return done.stderr

    def install(self, postinst, status=0):
        return self.run("install_packages build", status, ABSENT="cmake", POSTINST=postinst)

    def links(self):
        return {path.name for path in self.root.rglob("*") if path.is_symlink()}


@pytest.fixture
def machine(scratch):
    return Machine(scratch)


@pytest.fixture
def install_build_packages(machine):
    return lambda absent: machine.run("install_packages build", ABSENT=absent)


def test_only_missing_packages_are_installed_with_sudo_after_saying_so(install_build_packages):
    first, *_, last = install_build_packages("cmake libtbb-dev").splitlines()
    assert first == "Installing the packages that are missing: cmake libtbb-dev"
    assert [word for word in last.split() if not word.startswith("-")] == [
        *("sudo", "apt-get", "install"),
        *("cmake", "libtbb-dev"),
    ]


def test_with_every_package_there_nothing_is_said_or_run(install_build_packages):
    assert install_build_packages("") == ""


@pytest.mark.parametrize(
    ("ending", "status"),
    [("", 0), ("exit 100", 100), ("kill -INT $PPID", 130), ("kill -TERM $PPID", 143)],
)
def test_what_an_installation_enables_is_disabled_however_it_ends(machine, ending, status):
    said = machine.install(ENABLE + ending, status)
    assert machine.links() == {"old.service", "S02old", "K01new"}
    assert "had enabled: alias.service new new.service new.socket\n" in said
    assert not (machine.root / POLICY).exists()


def test_what_apt_enables_after_an_interrupt_is_disabled_too(machine):
    machine.install("kill -TERM $PPID; sleep 0.2" + ENABLE, 143)
    assert machine.links() == {"old.service", "S02old", "K01new"}


def test_an_installation_that_enables_nothing_keeps_every_link_and_mask(machine):
    assert "Disabled" not in machine.install("ln -s /dev/null etc/systemd/system/masked.service")
    assert machine.links() == {"old.service", "S01old", "masked.service"}


def test_the_policy_forbids_starts_to_this_installation_only(machine):
    said = machine.install(f'{POLICY} new start; echo "ours $?"; env -i {POLICY}; echo "other $?"')
    assert "ours 101\nother 0\n" in said


def test_an_admins_policy_is_kept_and_systemd_still_starts_nothing(machine):
    policy = machine.root / POLICY
    policy.write_text("#!/bin/sh\nexit 0\n")
    (machine.root / "run/systemd/system").mkdir(parents=True)
    said = machine.install(f'cat {POLICY}; echo "offline $SYSTEMD_OFFLINE"')
    assert "exit 0\noffline 1\nsystemctl daemon-reload\n" in said
    assert policy.read_text() == "#!/bin/sh\nexit 0\n"


def test_a_policy_that_a_killed_run_left_is_removed_by_the_next(machine):
    machine.install("kill -KILL $PPID", 137)
    assert (machine.root / POLICY).exists()
    machine.install("")
    assert not (machine.root / POLICY).exists()


def test_servers_are_unpacked_once_where_the_tests_find_them(machine, monkeypatch):
    said = machine.run("unpack_servers")
    assert "apt-get install" not in said and "sudo" not in said
    unpacked = sorted(os.listdir(machine.root / "tools/debian"))
    assert unpacked == ["docker-registry", "nginx", "prometheus"]
    assert machine.run("unpack_servers") == ""
    monkeypatch.setenv("BLOBCHECK_TOOLS", str(machine.root / "tools"))
    monkeypatch.delenv("PROMTOOL", raising=False)
    assert tool("promtool").startswith(str(machine.root))


def test_a_server_that_cannot_be_fetched_is_named_and_leaves_no_directory(machine):
    assert "Could not unpack prometheus" in machine.run("unpack_servers", OFFLINE="1")
    assert os.listdir(machine.root / "tools/debian") == []


def test_no_list_installs_a_server_that_is_meant_to_be_unpacked(machine):
    said = machine.run("entries_of scripts/packages/*.txt >&2").split()
    assert (said.count("docker-registry"), said.count("prometheus")) == (1, 1)


def test_the_fuzz_script_refuses_a_target_that_is_a_path(machine):
    assert "There is no target" in machine.run("scripts/fuzz --keep 1 ../../elsewhere", 2)


def without_apt(machine, *programs):
    """A PATH with these programs, and with no more of this machine's than the scripts need."""
    directory = machine.scratch / "elsewhere"
    directory.mkdir()
    for name in ("bash", "dirname", "sed"):
        (directory / name).symlink_to(shutil.which(name))
    for name in programs:
        (directory / name).write_text('#!/bin/sh\necho "ran $0" >&2; exit 9\n')
        (directory / name).chmod(0o755)
    return str(directory)


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("dnf", "sudo dnf install"),
        ("pacman", "sudo pacman -S"),
        ("apk", "sudo apk add"),
        ("zypper", "sudo zypper install"),
        ("brew", "brew install"),
    ],
)
def test_without_apt_a_run_names_every_library_to_install_and_goes_on_to_build(
    machine, manager, command
):
    path = without_apt(machine, manager, "cmake", "sudo")
    _, advice, last = machine.run("scripts/run", 9, PATH=path).splitlines()
    assert advice.strip().startswith(command)
    for library in ("cmake", "boost", "cli11", "fmt", "isal", "json", "openssl", "tbb", "toml"):
        assert library in advice.replace("isa-l", "isal")
    assert last == f"ran {path}/cmake"


def test_with_an_unknown_package_manager_the_list_for_debian_is_named(machine):
    said = machine.run("install_packages build", PATH=without_apt(machine, "dpkg-query"))
    assert "scripts/packages/build.txt" in said


def test_without_apt_nothing_is_named_once_the_libraries_were_found(machine):
    (machine.scratch / "build/release").mkdir(parents=True)
    (machine.scratch / "build/release/build.ninja").touch()
    assert machine.run("install_packages build", PATH=without_apt(machine, "dnf")) == ""


@pytest.mark.parametrize("script", ["dependencies", "release", "try-release"])
def test_an_unknown_target_is_refused_before_anything_is_installed(machine, script):
    said = machine.run(f"scripts/{script} windows amiga", 2, ABSENT="cmake")
    assert said.startswith("There is no target amiga") and "apt-get" not in said
