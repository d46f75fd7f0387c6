"""Installing, upgrading and removing the .deb."""

import re

import manual
from support.files import zero


def test_installing_switches_nothing_on_and_brings_no_x11(machine):
    assert machine.run("find /etc -name '*blobcheck*'") == ""
    assert machine.run("systemctl list-units --no-legend 'blobcheck*'") == ""
    packages = machine.run("dpkg-query -W -f '${Package}\\n'").split()
    assert {"blobcheck", "ca-certificates"} <= set(packages)
    assert [name for name in packages if re.search("x11|xcb|hwloc", name)] == []
    machine.run("blobcheck selftest /var/tmp")


def test_an_upgrade_keeps_all_on_and_a_removal_leaves_nothing_failed_or_dangling(machine, ollama):
    ollama.add_model()
    machine.run("mkdir -p /etc/cron.d /var/lib/prometheus/node-exporter")
    for commands in (
        manual.switch_on_hook(),
        manual.switch_on_audit(),
        manual.switch_on_strict(),
        manual.switch_on_watch(),
        manual.commands("audit.md", "node-exporter"),
        manual.commands("audit.md", "/etc/cron.d"),
    ):
        machine.run(commands)
    ours = "find /etc /var/lib/prometheus -name '*blobcheck*'"
    switched_on = machine.run(ours)
    server, watch = (machine.show(unit, "MainPID") for unit in ("ollama", "blobcheck-watch"))

    machine.run("dpkg -i /opt/blobcheck.deb")
    assert machine.run(ours) == switched_on
    assert machine.show("blobcheck-audit.timer", "ActiveState") == "active"
    assert machine.show("blobcheck-watch", "MainPID") not in ("0", watch)

    zero(ollama.weights)
    assert machine.attempt("systemctl start blobcheck-audit").returncode != 0
    machine.run("apt-get remove -y blobcheck")
    assert machine.run(ours) == ""
    assert machine.run("systemctl list-units --all --no-legend 'blobcheck*'") == ""
    assert (machine.failed_units(), machine.show("ollama", "MainPID")) == ([], server)
    ollama.restart()


def test_a_removal_keeps_edited_copies_and_the_server_still_starts(machine, ollama):
    machine.drop_in("ollama", "Nice=3\nExecStartPre=blobcheck prestart --strict", "blobcheck")
    machine.write("/etc/cron.d/blobcheck", "17 4 * * * ollama blobcheck\n")
    assert "/etc/cron.d/blobcheck was edited" in machine.run("apt-get remove -y blobcheck")
    assert machine.path("/etc/cron.d/blobcheck").exists()
    ollama.restart()
    assert machine.show("ollama", "Nice") == "3"
