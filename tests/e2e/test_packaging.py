"""What is installed: from the build that made $BLOBCHECK, as a .deb, and from a clone."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.files import unpack_store, zero
from support.needs import ROOT, tool
from support.program import Blobcheck

BUILD = Path(os.environ.get("BLOBCHECK", ROOT / "build/release/blobcheck")).resolve().parent
COMPLETIONS = ROOT / "packaging/completions"
UNITS = [
    f"blobcheck-{name}"
    for name in ("audit.service", "audit.timer", "strict.service", "watch.service")
]

# Each prints what its shell offers for the line $1.
BASH = """source "$COMPLETIONS/blobcheck.bash"; read -ra COMP_WORDS <<<"$1"
[[ $1 != *' ' ]] || COMP_WORDS+=(''); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
[[ $(complete -p blobcheck) =~ -F\\ ([^ ]+) ]] && "${BASH_REMATCH[1]}"; echo "${COMPREPLY[@]}"
"""
FISH = 'source "$COMPLETIONS/blobcheck.fish"; complete -C "$argv[2]" | cut -f1'
# Keys wait for the line editor: before it starts, the terminal itself would act on Ctrl-U.
ZSH = """zmodload zsh/zpty; zpty shell zsh -fi
zpty -w shell 'fpath=($COMPLETIONS $fpath); autoload compinit; compinit -uD; stty cols 200 rows 200
offer() { _main_complete; compstate[insert]=; compstate[list]="list force" }
zle -C offer complete-word offer; bindkey "^T" offer
ready() { echo RE""ADY }; zle -N zle-line-init ready'
zpty -r -m shell seen '*READY*'
zpty -w shell "$1"$'\\C-t\\C-u''echo DO""NE'; zpty -r -m shell seen '*DONE*'; print -r -- $seen
"""


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def words_of(text):
    return set(re.findall(r"[\w-]+", re.sub(r"\x1b\[[\d;?]*\w", " ", text)))


@pytest.fixture(scope="module")
def vocabulary(binary):
    """Maps the start of a command line to the words that --help says may complete it."""

    def explore(*command):
        text = output_of(binary, *command, "--help")
        line = " ".join(["blobcheck", *command])
        listed = text.partition("Commands:\n")[2].partition("\n\n")[0]
        commands = re.findall(r"^  (\w+)", listed, re.M)
        found = {f"{line} --": set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M))}
        if commands:
            found[f"{line} "] = set(commands)
        for name in commands:
            found |= explore(*command, name)
        return found

    found = explore()
    unwrapped = re.sub(r"\n {3,}", " ", output_of(binary, "--help"))
    for option in ("--kind", "--format", "--kernel"):
        choices = re.search(rf"{option} .*: (.*)", unwrapped)[1]
        found[f"blobcheck {option} "] = set(choices.split(", "))
    assert "--yes" in found["blobcheck quarantine purge --"]
    return found


def test_the_man_page_renders_without_a_warning_and_has_every_word_of_help(vocabulary):
    command = [tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou", ROOT / "packaging/blobcheck.1"]
    page = subprocess.run(command, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    assert set().union(*vocabulary.values()) - words_of(page.stdout) == set()


@pytest.mark.parametrize(
    ("shell", "script"), [("bash", BASH), ("fish", FISH), ("zsh", ZSH)], ids=["bash", "fish", "zsh"]
)
def test_a_shell_offers_every_command_option_and_choice_of_help(shell, script, vocabulary, scratch):
    env = {"PATH": "/usr/bin:/bin", "HOME": scratch, "COMPLETIONS": COMPLETIONS, "TERM": "xterm"}
    for line, words in vocabulary.items():
        offered = output_of(tool(shell), "-c", script, "_", line, env=env, cwd=scratch, timeout=30)
        assert words - words_of(offered) == set(), line


def assert_finds_the_damage_in_the_sample_store(binary, scratch):
    store, installed = unpack_store("ollama", scratch), Blobcheck(binary, scratch)
    assert installed.report(store).verdict == "clean"
    manifest = json.loads((store / "manifests/127.0.0.1:21001/test/tiny/latest").read_text())
    digest = manifest["layers"][0]["digest"]
    zero(store / "blobs" / digest.replace(":", "-"))
    assert installed.report(store).finding("zero-filled")["digest"] == digest


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    directory = tmp_path_factory.mktemp("deb")
    output_of(tool("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", directory)
    (package,) = directory.glob("*.deb")
    return package


@pytest.fixture
def unpacked(deb, scratch):
    output_of("dpkg-deb", "--raw-extract", deb, scratch / "root")
    return scratch / "root"


def test_the_binary_of_the_deb_finds_the_damage_in_the_sample_store(unpacked, scratch):
    assert_finds_the_damage_in_the_sample_store(unpacked / "usr/bin/blobcheck", scratch)


def test_the_deb_depends_on_libcrypto_on_isal_and_on_the_libcurl_that_is_loaded_later(deb):
    depends = output_of("dpkg-deb", "--field", deb, "Depends")
    assert "libcurl4 | libcurl4t64" in depends
    assert "libssl" in depends
    assert "libisal" in depends


def test_the_deb_holds_the_manual_the_completions_the_drop_in_the_schema_and_the_rules(unpacked):
    for path in (
        "man/man1/blobcheck.1",
        "bash-completion/completions/blobcheck",
        "zsh/vendor-completions/_blobcheck",
        "fish/vendor_completions.d/blobcheck.fish",
        "blobcheck/ollama.service.d/blobcheck.conf",
        "blobcheck/report.schema.json",
        "blobcheck/prometheus/blobcheck.rules.yml",
    ):
        assert (unpacked / "usr/share" / path).is_file()


def test_the_deb_has_its_own_tbb_with_the_licence_and_does_not_depend_on_debians(deb, unpacked):
    assert "tbb" not in output_of("dpkg-deb", "--field", deb, "Depends")
    loaded = re.search(r"libtbb\S* => (\S+)", output_of("ldd", unpacked / "usr/bin/blobcheck"))
    assert Path(loaded[1]).resolve().parent == unpacked / "usr/lib/blobcheck"
    assert "Apache" in (unpacked / "usr/share/doc/blobcheck/copyright.libtbb").read_text()


def test_the_built_program_loads_no_library_from_the_directory_that_it_is_run_in(
    blobcheck, scratch
):
    (scratch / "libc.so.6").write_text("a download of that name")
    assert blobcheck.run("--version").stdout.startswith("blobcheck ")


def test_the_deb_holds_units_and_nothing_that_switches_one_on(unpacked):
    assert sorted(os.listdir(unpacked)) == ["DEBIAN", "usr"]
    assert sorted(os.listdir(unpacked / "usr/lib/systemd/system")) == UNITS


def test_systemd_has_no_complaint_about_the_installed_units_or_the_drop_in(unpacked):
    units = unpacked / "etc/systemd/system"
    shutil.copytree(unpacked / "usr/share/blobcheck/ollama.service.d", units / "ollama.service.d")
    (units / "ollama.service").write_text("[Service]\nUser=ollama\nExecStart=/usr/bin/blobcheck\n")
    (units / "sysinit.target").write_text("[Unit]\nDefaultDependencies=no\n")
    names = ["ollama.service", *UNITS]
    command = [tool("systemd-analyze"), "verify", "--man=no", f"--root={unpacked}", *names]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_a_clone_builds_and_installs_a_binary_that_finds_the_damage_once_the_clone_is_gone(scratch):
    clone, build = scratch / "clone", scratch / "clone/build/release"
    output_of(tool("git"), "clone", "--quiet", ROOT.as_uri(), clone)
    # With the flags that CI built with, ccache makes this quick.
    werror = f"-DBLOBCHECK_WERROR={'ON' if os.environ.get('CI') == 'true' else 'OFF'}"
    output_of("cmake", "--preset", "release", "-DBLOBCHECK_TESTS=OFF", werror, cwd=clone)
    output_of("cmake", "--build", build, "--parallel", str(len(os.sched_getaffinity(0))))
    output_of("cmake", "--install", build, "--prefix", scratch / "prefix")
    shutil.rmtree(clone)
    assert not (scratch / "prefix/lib/blobcheck").exists()
    assert_finds_the_damage_in_the_sample_store(scratch / "prefix/bin/blobcheck", scratch)
