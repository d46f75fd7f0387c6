"""blobcheck-audit.service and its timer, as installed."""

import json
import re

import manual
from container import WARNING
from support.files import unpack_store, zero

AUDIT = "blobcheck-audit"
REPORTS = "/var/lib/blobcheck-reports"


def audit(machine):
    """Gives the exit status of one run."""
    machine.attempt(f"systemctl reset-failed {AUDIT} || true; systemctl start {AUDIT}")
    return int(machine.show(AUDIT, "ExecMainStatus"))


def audited_stores(machine):
    report = json.loads(machine.path(f"{REPORTS}/audit.json").read_text())
    return [store["path"] for store in report["stores"]]


def damage_metric(machine):
    metrics = machine.path(f"{REPORTS}/blobcheck.prom").read_text()
    return re.findall(r"^blobcheck_damaged\{.*\} (\d)", metrics, re.M)


def test_it_finds_damage_where_the_server_is_set_to_and_says_how_to_clear_the_failure(
    machine, ollama
):
    machine.run(manual.switch_on_audit())
    assert machine.show(f"{AUDIT}.timer", "ActiveState") == "active"
    assert machine.log(AUDIT, WARNING) == ""

    machine.write("/etc/default/ollama", 'OLLAMA_MODELS="/srv/my models"\n')
    machine.drop_in("ollama", "EnvironmentFile=/etc/default/ollama\nEnvironment=OLLAMA_MODELS=/no")
    ollama.move_to("/srv/my models")
    ollama.add_model()
    zero(ollama.weights)
    assert audit(machine) == 1
    assert (audited_stores(machine), damage_metric(machine)) == (["/srv/my models"], ["1"])
    assert machine.failed_units() == [f"{AUDIT}.service"]
    warnings = machine.log(AUDIT, WARNING)
    assert "DAMAGED" in warnings

    machine.run("sudo -u ollama blobcheck repair --service --insecure")
    machine.run(re.search("After a repair, run: (.*)", warnings)[1])
    assert (machine.failed_units(), damage_metric(machine)) == ([], ["0"])


def test_it_fails_on_an_empty_store_until_it_is_told_the_one_that_it_cannot_learn(machine, ollama):
    machine.write("/etc/ollama.env", "OLLAMA_MODELS=/srv/models\n", 0o600)
    machine.drop_in("ollama", "EnvironmentFile=/etc/ollama.env")
    assert audit(machine) == 3
    assert "cannot read its settings in /etc/ollama.env" in machine.log(AUDIT)

    ollama.move_to("/srv/models")
    assert audit(machine) == 3
    assert "a running server uses /srv/models" in machine.log(AUDIT)

    machine.write("/etc/default/blobcheck", "OLLAMA_MODELS=/srv/models\n")
    assert (audit(machine), audited_stores(machine)) == (0, ["/srv/models"])

    machine.run("cp -a /srv/models '/srv/my models'")
    machine.write("/etc/default/blobcheck", "BLOBCHECK_STORES=\"/srv/models '/srv/my models'\"\n")
    assert (audit(machine), audited_stores(machine)) == (0, ["/srv/models", "/srv/my models"])


def test_without_ollama_the_audit_and_the_watch_run_for_the_user_and_store_of_the_manual(machine):
    assert audit(machine) == 217
    unpack_store("ollama", machine.path("/srv")).rename(machine.path("/srv/models"))
    machine.run("useradd -m alice; chown -R alice: /srv/models")

    machine.run(manual.commands("audit.md", "User=alice"))
    machine.run(manual.switch_on_audit())
    assert (machine.failed_units(), audited_stores(machine)) == ([], ["/srv/models"])

    machine.run(manual.switch_on_watch())
    assert machine.run("stat -c %U /proc/" + machine.show("blobcheck-watch", "MainPID")) == "alice"
    blob = max(machine.path("/srv/models/blobs").iterdir(), key=lambda path: path.stat().st_size)
    machine.run("sudo -u alice blobcheck protect /srv/models")
    zero(blob)
    assert blob.name[7:] in machine.run(f"sha256sum </srv/models/blobs/{blob.name}")
