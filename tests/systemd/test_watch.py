"""blobcheck-watch.service, as installed, in front of a real Ollama."""

import re

import manual
from container import WARNING, wait_until
from support.files import digest_of, invert_byte, zero

WATCH = "blobcheck-watch"
SETTINGS = "/etc/default/blobcheck"


def wait_for_line(machine, pattern, priority=7):
    wait_until(lambda: re.search(pattern, machine.log(WATCH, priority), re.M), f"it logs {pattern}")


def test_ollama_answers_rightly_after_its_weights_were_zeroed_and_again_after_a_reboot(
    machine, ollama
):
    # The registry on loopback speaks plain HTTP.
    machine.write(SETTINGS, "BLOBCHECK_WATCH_OPTIONS=--guard --repair --insecure\n")
    machine.run(manual.switch_on_hook() + manual.switch_on_audit() + manual.switch_on_watch())
    ollama.wait_until_up()
    ollama.pull(ollama.model)
    right = ollama.answer()

    zero(ollama.weights)
    assert ollama.answer() == right
    wait_for_line(machine, "^damaged", WARNING)
    wait_for_line(machine, "^repaired")

    machine.halt()
    zero(ollama.weights)
    machine.boot()
    assert ollama.answer() == right

    zero(ollama.weights)
    assert ollama.answer() == right
    machine.run("systemctl start blobcheck-audit")
    assert (machine.failed_units(), machine.show(WATCH, "NRestarts")) == ([], "0")
    ready = int(machine.show(WATCH, "ActiveEnterTimestampMonotonic"))
    assert ready <= int(machine.show("ollama", "InactiveExitTimestampMonotonic"))
    machine.run(
        "cd /var/lib/blobcheck-reports; sudo -u nobody cat watch.json watch.html watch.prom"
    )


def test_as_installed_it_keeps_parity_and_repairs_a_hole_from_it(machine, ollama):
    ollama.add_model()
    machine.run(manual.switch_on_watch())
    wait_for_line(machine, f"protected .*{ollama.weights.name}")
    invert_byte(ollama.weights, 100)
    wait_for_line(machine, "repaired .*(parity|copy)")
    assert digest_of(ollama.weights.read_bytes()) == ollama.digest


def test_it_keeps_no_capability_and_refuses_damage_to_all_but_blobcheck(machine, ollama):
    machine.write(SETTINGS, "BLOBCHECK_WATCH_OPTIONS=--guard\n")
    machine.drop_in("ollama", "Environment=OLLAMA_MODELS=/home/models")
    ollama.move_to("/home/models")
    ollama.add_model()
    machine.run(manual.switch_on_watch())
    threads = machine.run(f"cat /proc/{machine.show(WATCH, 'MainPID')}/task/*/status")
    assert set(re.findall(r"Cap(?:Prm|Eff|Amb):\s+(\w+)", threads)) == {"0" * 16}

    zero(ollama.weights)
    assert machine.attempt(f"cksum /home/models/blobs/{ollama.weights.name}").returncode != 0
    wait_for_line(machine, "^refused", WARNING)
    assert "zero-filled" in machine.attempt("blobcheck /home/models").stdout
    machine.run(f"systemctl stop {WATCH}")
    assert machine.show(WATCH, "Result") == "success"


def test_the_watchdog_frees_the_server_from_a_guard_that_has_stopped(machine, ollama):
    ollama.add_model()
    right = ollama.answer()
    unit = machine.run(f"systemctl cat {WATCH}")
    assert re.search(r"^WatchdogSec=[1-9]", unit, re.M)
    machine.drop_in(WATCH, "WatchdogSec=4")
    machine.run(manual.switch_on_watch())

    machine.run(f"systemctl kill --signal STOP {WATCH}")
    assert ollama.answer() == right
    assert "Watchdog timeout" in machine.log(WATCH, WARNING)
    machine.wait_for(WATCH, "NRestarts", "1")
    machine.wait_for(WATCH, "ActiveState", "active")


def test_without_the_capability_it_fails_once_and_runs_with_the_guard_left_out(machine, ollama):
    ollama.add_model()
    machine.drop_in(WATCH, "CapabilityBoundingSet=")
    assert machine.attempt(manual.switch_on_watch()).returncode != 0
    assert (machine.show(WATCH, "SubState"), machine.show(WATCH, "ExecMainStatus")) == (
        "failed",
        "3",
    )
    ollama.restart()

    machine.write(SETTINGS, "BLOBCHECK_WATCH_OPTIONS=--repair --insecure\n")
    machine.run(f"systemctl start {WATCH}")
    zero(ollama.weights)
    wait_for_line(machine, "^repaired")
    assert digest_of(ollama.weights.read_bytes()) == ollama.digest


def test_the_hook_moves_damage_aside_unless_the_guard_is_on(machine, ollama):
    ollama.add_model()
    zero(ollama.weights)
    machine.write(SETTINGS, "BLOBCHECK_WATCH_OPTIONS=--guard\n")
    machine.run(manual.switch_on_watch() + manual.switch_on_hook())
    assert "DAMAGED" in machine.log("ollama", WARNING)
    assert ollama.weights.exists()

    machine.write(SETTINGS, "BLOBCHECK_WATCH_OPTIONS=\n")
    machine.run(f"systemctl restart {WATCH} ollama")
    assert not ollama.weights.exists()
