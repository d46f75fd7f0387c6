"""`blobcheck setup`, as an ordinary user who has only the archive, and as root."""

import json
import shlex
import shutil

from container import wait_until
from support.desktop import SERVER, json_lines
from support.files import MIB, write_at
from support.ollama_store import Store

UNIT = "blobcheck-watch"
UID = 1000


def as_user(machine, script):
    session = f"XDG_RUNTIME_DIR=/run/user/{UID}"
    return machine.run(f"cd /home/me; sudo -Hu me env {session} sh -ec {shlex.quote(script)}")


def is_protected(status):
    stores = json.loads(status)["stores"]
    return stores and all(store["protected_bytes"] == store["bytes"] > 0 for store in stores)


def test_a_user_sets_it_up_once_and_after_a_reboot_hears_of_a_repair(desktop_machine):
    def blobcheck(words):
        return as_user(machine, f"~/My\\ programs/blobcheck-*/blobcheck {words}")

    def service_log():
        return machine.run(f"journalctl --sync; journalctl -qb _SYSTEMD_USER_UNIT={UNIT}.service")

    machine = desktop_machine
    machine.run(f"useradd -m -u {UID} me")
    model = Store(machine.path("/home/me/.ollama/models")).add_model(size=20 * MIB)
    machine.run(f"chown -R me: /home/me; systemctl start user@{UID}")
    as_user(machine, "mkdir 'My programs'; tar -xf /opt/blobcheck.tar.gz -C 'My programs'")

    assert "loginctl enable-linger" in blobcheck("setup")
    process = as_user(machine, f"systemctl --user show -P MainPID {UNIT}")
    blobcheck("setup")
    assert as_user(machine, f"systemctl --user show -P MainPID {UNIT}") == process != "0"
    wait_until(lambda: is_protected(blobcheck("status --format json || true")), "it is protected")

    # The service now starts with the machine, long before the desktop.
    machine.run("loginctl enable-linger me")
    machine.halt()
    write_at(model.weights.path, MIB, bytes(4096))
    machine.boot()
    wait_until(lambda: "no desktop" in service_log(), "it finds no desktop")
    shutil.copy(SERVER, machine.path("/opt"))
    as_user(machine, f"systemd-run --user python3 /opt/{SERVER.name} /home/me/shown")
    shown = machine.path("/home/me/shown")
    wait_until(lambda: json_lines(shown), "a notification arrives")
    (notification,) = json_lines(shown)
    assert notification["body"].startswith(f"Repaired: {model.name}\n")
    assert model.weights.path.read_bytes() == model.weights.data

    wait_until(lambda: blobcheck("status >/dev/null || echo no") == "", "the status is clean")
    status = json.loads(blobcheck("status --format json"))
    assert (status["verdict"], status["watch"]["running"]) == ("clean", True)
    events = [(event["event"], event.get("digest")) for event in status["events"]]
    assert ("repaired", model.weights.digest) in events

    blobcheck("setup --remove")
    assert machine.run(f"find /home/me/.config /etc /run/user -name '{UNIT}*'") == ""
    assert as_user(machine, "systemctl --user list-units --all --no-legend 'blobcheck*'") == ""
    assert json.loads(blobcheck("status --format json"))["watch"]["running"] is False


def test_as_root_it_guards_the_servers_store_after_a_reboot_and_can_be_removed(machine, ollama):
    ollama.add_model()
    right, intact = ollama.answer(), ollama.weights.read_bytes()
    machine.run(f"useradd -m -u {UID} me; install -o me /usr/bin/blobcheck /home/me/")
    users_copy = "LD_LIBRARY_PATH=/usr/lib/blobcheck /home/me/blobcheck"
    assert "another user can replace" in machine.run(f"{users_copy} setup || true")
    assert machine.run(f"find /etc -name '{UNIT}*'") == ""
    machine.run("blobcheck setup")
    status = "sudo -Hu me blobcheck status --format json || true"
    wait_until(lambda: is_protected(machine.run(status)), "it is protected")

    machine.reboot()
    machine.wait_for(UNIT, "ActiveState", "active")
    machine.run("test -e /run/blobcheck-watch/guarding")
    assert json.loads(machine.run(status))["watch"]["running"]
    write_at(ollama.weights, 0, bytes(100))
    assert ollama.answer() == right
    assert ollama.weights.read_bytes() == intact
    assert machine.run(f"find {ollama.path} ! -user ollama") == ""
    wait_until(lambda: '"repaired"' in machine.run(status), "the status has the repair")
    assert (machine.failed_units(), machine.show(UNIT, "NRestarts")) == ([], "0")

    machine.run("blobcheck setup --remove")
    assert machine.run(f"find /etc -name '{UNIT}*'") == ""
    assert machine.show(UNIT, "ActiveState") == "inactive"
