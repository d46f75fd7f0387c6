"""The history and the watch's lock, which is another kind of lock there."""

from support.files import zero
from support.status import events_in, status
from support.watch import Watch, wait_until
from support.wine import as_windows


def test_status_follows_damage_and_its_repair(windows, store):
    weights = store.add_model(host="localhost").weights
    windows.run("protect", store.path)
    (facts,) = status(windows)["stores"]
    assert facts["path"] == as_windows(store.path)
    assert facts["protected_bytes"] == facts["bytes"] > 0
    zero(weights.path)
    windows.run(store.path)
    assert status(windows)["verdict"] == "damaged"
    windows.run("repair", store.path, "--offline")
    whole = status(windows)
    assert whole["verdict"] == "clean"
    assert ("repaired", weights.name) in events_in(whole)
    assert whole["stores"][0]["quarantine_bytes"] == len(weights.data)


def test_status_sees_a_watch_only_while_it_runs(windows, store):
    store.add_model(host="localhost")
    with Watch(windows, store.path):
        wait_until(lambda: status(windows)["watch"]["running"])
    assert not status(windows)["watch"]["running"]
