"""blobcheck-strict.service, beside a server with Restart=always."""

import re

import manual
from container import WARNING
from support.files import zero

STRICT = "blobcheck-strict"
HOOK = "/etc/systemd/system/ollama.service.d/blobcheck.conf"


def assert_the_server_is_down_for_good(machine):
    machine.wait_for(STRICT, "ActiveState", "failed")
    # With no job and no pending restart, nothing is left that could start it.
    assert machine.run("systemctl list-jobs --no-legend") == ""
    assert machine.show("ollama", "SubState") in ("dead", "failed")
    assert f"{STRICT}.service" in machine.failed_units()


def repair_and_start_as_the_log_says(machine, ollama):
    machine.run("sudo -u ollama blobcheck repair --insecure")
    machine.run(re.search("After a repair, run: (.*)", machine.log(STRICT, WARNING))[1])
    ollama.wait_until_up()
    assert machine.failed_units() == []


def test_damage_fails_it_once_at_a_start_an_automatic_restart_and_a_boot(machine, ollama):
    ollama.add_model()
    machine.run(manual.switch_on_strict())
    ollama.restart()

    for start_again in (
        lambda: machine.attempt("systemctl restart ollama"),
        lambda: machine.run("systemctl kill --signal KILL ollama"),
        machine.reboot,
    ):
        zero(ollama.weights)
        start_again()
        assert_the_server_is_down_for_good(machine)
        assert "DAMAGED" in machine.log(STRICT, WARNING)
        repair_and_start_as_the_log_says(machine, ollama)


def test_an_upgrade_warns_of_a_strict_hook_and_the_manuals_step_replaces_it(machine, ollama):
    ollama.add_model()
    machine.write(HOOK, "[Service]\nExecStartPre=blobcheck prestart --strict\n")
    assert "blobcheck-strict.service" in machine.run("dpkg -i /opt/blobcheck.deb")

    machine.run(manual.commands("prestart.md", "ln -sf"))
    assert "blobcheck-strict.service" not in machine.run("dpkg -i /opt/blobcheck.deb")
    zero(ollama.weights)
    assert machine.attempt("systemctl restart ollama").returncode != 0
    assert_the_server_is_down_for_good(machine)
