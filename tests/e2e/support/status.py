"""Reads `blobcheck status`."""

import json

from support.program import EXIT_STATUS


def status(blobcheck, *args, **options):
    """The JSON. It asserts that the exit status fits the verdict."""
    done = blobcheck.run("status", "--format", "json", *args, **options)
    assert done.stdout, done.stderr
    whole = json.loads(done.stdout)
    assert done.returncode == EXIT_STATUS[whole["verdict"]]
    return whole


def events_in(whole):
    return [(event["event"], event["path"]) for event in whole["events"]]
