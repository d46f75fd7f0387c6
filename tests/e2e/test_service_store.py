"""--service: the store that systemd would give ollama.service."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from support.files import zero
from support.needs import tool
from support.ollama_store import Store
from support.program import NOBODY, PATIENCE

SERVER = "[Service]\nExecStart=/opt/absent/ollama serve\n"
UNIT = "lib/ollama.service"
A, B = "etc/ollama.service.d/a.conf", "etc/ollama.service.d/b.conf"


def sets(directory):
    return f"[Service]\nEnvironment=OLLAMA_MODELS=@/{directory}\n"


def from_file(text):
    return {A: "[Service]\nEnvironmentFile=@/env\n", "env": text}


class Service:
    """Units in etc/ and lib/ of a directory, for which "@" stands in their text. None is a mask."""

    def __init__(self, blobcheck, scratch):
        self.blobcheck = blobcheck
        self.top = scratch
        self.env = {"OLLAMA_MODELS": None, "SYSTEMD_UNIT_PATH": f"{scratch}/etc:{scratch}/lib"}
        self.usual = Store(blobcheck.home / ".ollama/models")
        self.write({UNIT: SERVER})

    def write(self, files):
        for name, text in files.items():
            path = self.top / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                path.symlink_to("/dev/null")
            else:
                path.write_text(text.replace("@", str(self.top)))

    def report(self, *args, **env):
        """As a user who can see neither root's files nor root's servers."""
        env = self.env | env
        return self.blobcheck.report("--service", "--no-state", *args, env=env, unprivileged=True)

    def stores(self, *args, **env):
        checked = [Path(store["path"]) for store in self.report(*args, **env).json["stores"]]
        return [path for path in checked if path.is_relative_to(self.top)]


@pytest.fixture
def service(blobcheck, scratch):
    return Service(blobcheck, scratch)


RULES = {
    "the unit": {UNIT: SERVER + sets("right")},
    "the first unit hides the next": {
        "etc/ollama.service": SERVER + sets("right"),
        UNIT: sets("x"),
    },
    "a drop-in": {UNIT: SERVER + sets("x"), A: sets("right")},
    "drop-ins go by name": {A: sets("x"), "lib/ollama.service.d/b.conf": sets("right")},
    "a drop-in hides its namesake": {A: sets("right"), "lib/ollama.service.d/a.conf": sets("x")},
    "a masked drop-in": {A: sets("right"), B: None, "lib/ollama.service.d/b.conf": sets("x")},
    "a drop-in for all services": {A: sets("x"), "lib/service.d/z.conf": sets("right")},
    "no backup": {A: sets("right"), B + "~": sets("x"), "etc/ollama.service.d/.z.conf": sets("x")},
    "no other section": {A: sets("right") + sets("x").replace("Service", "Unit")},
    "no comment": {A: sets("right") + "#Environment=OLLAMA_MODELS=/x\n ;Environment=\n"},
    "a continued line": {A: "[Service]\nEnvironment=A=1\\\n# note\n OLLAMA_MODELS=@/right\r\n"},
    "quotes and escapes": {A: "[Service]\nEnvironment = 'A=1 2' \"OLLAMA_MODELS=@/\\x72i\\147ht\""},
    "a specifier": {
        A: "[Service]\nEnvironmentFile=@/%N.env",
        "ollama.env": "OLLAMA_MODELS=@/right",
    },
    "a relative path": {A: "[Service]\nWorkingDirectory=-@\nEnvironment=OLLAMA_MODELS=right"},
    "a file wins": from_file("OLLAMA_MODELS=@/right\n") | {B: sets("x")},
    "a file's last line": from_file(
        "OLLAMA_MODELS=/x\n OLLAMA_MODELS = @/right \n#OLLAMA_MODELS=/x"
    ),
    "a file's quotes": from_file("OLLAMA_MODELS=\"@/ri\\\n\"'g'h\\t\nA='\nOLLAMA_MODELS=/x\n'\n"),
    "no export": from_file("OLLAMA_MODELS=@/right\nexport OLLAMA_MODELS=/x\n"),
    "a reset of files": from_file("OLLAMA_MODELS=/x") | {B: sets("right") + "EnvironmentFile=\n"},
    "an absent file": {A: sets("right") + "EnvironmentFile=-@/absent\n"},
    "a wildcard": {
        A: "[Service]\nEnvironmentFile=@/env/*.on\n",
        "env/1.on": "OLLAMA_MODELS=/x",
        "env/2.on": "OLLAMA_MODELS=@/right",
        "env/3.off": "OLLAMA_MODELS=/x",
    },
}


@pytest.mark.parametrize("files", RULES.values(), ids=RULES)
def test_the_store_is_the_one_that_systemds_rules_give(service, scratch, files):
    zero(Store(scratch / "right").add_model().weights.path)
    service.write(files)
    report = service.report()
    assert (report.store["path"], report.faults) == (str(scratch / "right"), ["zero-filled"])


# Each follows a line that sets the store to @/first.
LINES = [
    'Environment="OLLAMA_HOST=127.0.0.1" # don\'t expose\nEnvironment="OLLAMA_MODELS=@/second"',
    'Environment="OLLAMA_MODELS=@/second',
    'Environment=OLLAMA_MODELS=@/second"',
    'Environment=OLLAMA_MODELS=@/second "A=1',
    'Environment=A="1 OLLAMA_MODELS=@/second',
    'Environment="A=1\nEnvironment=B=2" OLLAMA_MODELS=@/second',
    "Environment=OLLAMA_MODELS=\"@/two \"'words' # a comment",
    "Environment=OLLAMA_MODELS=@/two words",
    "Environment=OLLAMA_MODELS=@/two\\ words",
    "Environment=OLLAMA_MODELS=@/two\\swords",
    "Environment='OLLAMA_MODELS=@/it\\'s'",
    "Environment=A=\\q OLLAMA_MODELS=@/second",
    "Environment=OLLAMA_MODELS=@/\\x00",
    "Environment=OLLAMA_MODELS=@/\\xff",
    "Environment=OLLAMA_MODELS=@/\\400",
    "Environment=OLLAMA_MODELS=@/caf\\u00e9",
    "Environment=OLLAMA_MODELS=@/100%%/%/%N/%u",
    "Environment=OLLAMA_MODELS=@/%h",
    "Environment=OLLAMA_MODELS=@/two%20words",
    "Environment=A=%z OLLAMA_MODELS=@/second",
    'Environment="OLLAMA_MODELS=@/two\\\n  words"',
    "Environment=A=1 \\ \nEnvironment=OLLAMA_MODELS=@/second",
    "Environment=A=1\\\nEnvironment=OLLAMA_MODELS=@/second",
    'Environment=""',
    "Environment=OLLAMA_MODELS = @/second",
    "environment=OLLAMA_MODELS=@/second",
    "Environment=\u201cOLLAMA_MODELS=@/second\u201d",
]


def store_by_systemd(unit, env, *options):
    """At this log level, `verify` prints each setting of the unit as systemd has read it."""
    dump = subprocess.run(
        [tool("systemd-analyze"), *options, "verify", unit],
        env=env | {"SYSTEMD_LOG_LEVEL": "debug"},
        capture_output=True,
        timeout=PATIENCE,
    )
    values = re.findall(rb"^\s+Environment: OLLAMA_MODELS=(.*)$", dump.stdout, re.MULTILINE)
    assert values, dump.stderr[-2000:]
    return Path(os.fsdecode(values[-1]))


@pytest.mark.parametrize("line", LINES)
def test_the_store_is_the_one_that_systemd_analyze_reads_from_the_unit(service, scratch, line):
    service.write({UNIT: SERVER + sets("first"), A: f"[Service]\n{line}\n"})
    env = {"SYSTEMD_UNIT_PATH": service.env["SYSTEMD_UNIT_PATH"], "HOME": "/root"}
    assert service.stores() == [store_by_systemd("ollama.service", env)]


USER_UNIT = "home/.config/systemd/user/ollama.service"


@pytest.mark.parametrize("value", ["%h/big", "%E/big", "%C/big"])
def test_with_no_system_unit_the_store_is_the_one_that_systemd_reads_from_the_users(
    blobcheck, service, scratch, value
):
    (scratch / UNIT).unlink()
    service.write({USER_UNIT: f"{SERVER}Environment=OLLAMA_MODELS={value}\n"})
    env = {"HOME": str(blobcheck.home), "XDG_RUNTIME_DIR": str(scratch)}
    expected = store_by_systemd("ollama.service", env, "--user")
    Store(expected).add_model()
    assert service.stores() == [expected]
    assert expected in service.stores("--all")


def test_the_users_unit_goes_before_the_systems_only_if_it_alone_is_enabled(service, scratch):
    service.write({A: sets("of-system"), USER_UNIT: SERVER + sets("of-user")})
    assert service.stores() == [scratch / "of-system"]
    service.write({"home/.config/systemd/user/default.target.wants/ollama.service": None})
    assert service.stores() == [scratch / "of-user"]
    service.write({"etc/multi-user.target.wants/ollama.service": None})
    assert service.stores() == [scratch / "of-system"]


def test_all_also_checks_a_store_whose_setting_was_overridden(service, scratch):
    old, new = Store(scratch / "old"), Store(scratch / "new")
    service.write({UNIT: SERVER + sets("old"), A: sets("new")})
    assert {old.path, new.path} <= set(service.stores("--all"))


NO_SETTING = {
    "none": {},
    "a reset": {A: sets("x"), B: "[Service]\nEnvironment=\n"},
    "unset": {A: "[Service]\nUnsetEnvironment=A OLLAMA_MODELS\n", B: sets("x")},
    "emptied by a file": from_file("OLLAMA_MODELS=\n") | {B: sets("x")},
    "a masked unit": {"etc/ollama.service": None, A: sets("x")},
}


@pytest.mark.parametrize("files", NO_SETTING.values(), ids=NO_SETTING)
def test_with_no_setting_the_empty_store_in_the_usual_location_is_clean(service, files):
    service.write(files)
    assert service.stores() == [service.usual.path]
    assert service.report().verdict == "clean"


def test_the_services_home_holds_the_store_unless_the_variable_is_set(service, scratch):
    in_home, named = Store(scratch / "other/.ollama/models"), Store(scratch / "named")
    service.write({B: "[Service]\nEnvironment=HOME=@/other\n"})
    assert service.stores() == [in_home.path]
    service.write({A: sets("named")})
    assert service.stores() == [named.path]


def test_a_store_that_is_set_and_absent_is_a_fault(service):
    service.usual.add_model()
    service.write({A: sets("unmounted")})
    assert service.report().faults == ["no-store"]


def test_our_own_variable_a_named_store_and_all_go_before_the_service(service, store):
    service.write({A: sets("absent") + "ExecStart=/bin/sh\n"})
    assert service.stores(OLLAMA_MODELS=store.path) == [store.path]
    assert service.report(OLLAMA_MODELS=store.path).verdict == "clean"
    assert service.stores(store.path) == [store.path]
    assert service.stores("--all") == [service.usual.path, service.top / "absent"]


DOUBTS = {
    "cannot read its settings in @/closed": {A: "[Service]\nEnvironmentFile=-@/closed\n"},
    "cannot read its settings in @/etc/service.d/closed.conf": {"etc/service.d/closed.conf": ""},
    "starts through /usr/bin/env": {A: "[Service]\nExecStart=\nExecStart=-/usr/bin/env A=1 ollama"},
    "starts through @/ollama": {UNIT: "[Service]\nExecStart=@/ollama serve", "ollama": "#!/bin/sh"},
    "its setting OLLAMA_MODELS=/srv/%H": {A: "[Service]\nEnvironment=OLLAMA_MODELS=/srv/%H"},
    "its setting EnvironmentFile=/*/env": {A: "[Service]\nEnvironmentFile=/*/env"},
    "its setting BindPaths=/a:/b": {A: "[Service]\nBindPaths=/a:/b"},
}


@pytest.mark.parametrize("reason", DOUBTS)
def test_where_the_setting_cannot_be_known_only_a_store_with_a_model_is_clean(
    service, scratch, reason
):
    service.write({"closed": ""} | DOUBTS[reason])
    for path in scratch.rglob("closed*"):
        path.chmod(0)
    report = service.report()
    assert report.verdict == "incomplete"
    message = report.finding("no-store")["message"]
    assert reason.replace("@", str(scratch)) in message
    assert "Set OLLAMA_MODELS" in message and "/etc/default/blobcheck" in message

    service.usual.add_model()
    assert service.report().verdict == "clean"


def test_a_file_that_cannot_be_read_is_no_doubt_if_a_later_one_has_the_value(service, store):
    both = "[Service]\nEnvironmentFile=@/closed\nEnvironmentFile=@/env\n"
    service.write({A: both, "closed": "", "env": f"OLLAMA_MODELS={store.path}"})
    (service.top / "closed").chmod(0)
    assert service.report().verdict == "clean"


def test_a_running_server_with_another_store_fails_an_empty_one_and_is_named_by_a_full_one(
    service, scratch, store
):
    (scratch / "ollama").symlink_to(tool("cat"))
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    env = {"OLLAMA_MODELS": store.path}
    with subprocess.Popen([scratch / "ollama"], env=env, stdin=subprocess.PIPE, **user):
        message = service.report().finding("no-store")["message"]
        assert f"a running server uses {store.path}" in message

        service.usual.add_model()
        report = service.report()
        assert report.verdict == "clean"
        assert str(store.path) in report.finding("not-checked")["message"]

        service.write({A: sets(store.path.name)})
        assert service.report().verdict == "clean"


def test_a_watch_keeps_the_old_store_and_takes_up_the_one_that_the_service_is_set_to_later(
    blobcheck, service, store
):
    store.add_model()
    command = ["watch", "--service", "--format", "json"]
    with blobcheck.start(*command, env=service.env, wrapper=["timeout", str(PATIENCE)]) as watch:
        events = map(json.loads, watch.stdout)
        try:
            assert any(event["event"] == "ready" for event in events)
            service.write({A: sets(store.path.name)})
            service.usual.add_model()  # So that it looks now, and not in a minute.
            unseen = {str(store.path), str(service.usual.path)}
            for event in events:
                unseen -= {event["store"]} if event["event"] == "verified" else set()
                if not unseen:
                    break
        finally:
            watch.terminate()
    assert unseen == set()
