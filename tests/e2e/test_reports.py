"""Each format, read by its real consumer."""

import copy
import json
import os
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser

import jsonschema
import pytest

from support import model_files
from support.files import invert_byte, write_at, zero
from support.needs import ROOT, tool
from support.ollama_store import Store
from support.program import PATIENCE

SCHEMA = json.loads((ROOT / "packaging/report.schema.json").read_text())
RULES = ROOT / "packaging/prometheus"
MANUAL = (ROOT / "docs/reports.md").read_text()
HOSTILE = "a\"'|\\<img src=x onerror=alert(1)><script>document.write(1)<!--&amp;"


def closed(schema):
    """The schema with no room for unknown fields, so that it cannot fall behind the program."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if schema.get("type") == "object" else inner


def promtool(*args, text=None):
    command = [tool("promtool"), *args]
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def wreck(scratch):
    """A store with a hostile name, and a finding of each kind that files alone can cause."""
    store = Store(scratch / HOSTILE)
    names = ["gone", "directory", "zero", "short", "long", "holes", "flip", "bad", "size", "odd"]
    gone, directory, blank, short, long, holes, flip, bad, size, odd = map(store.add_model, names)
    gone.weights.path.unlink()
    directory.weights.path.unlink()
    directory.weights.path.mkdir()
    zero(blank.weights.path)
    os.truncate(short.weights.path, 100)
    long.weights.path.write_bytes(long.weights.data + b"more")
    write_at(holes.weights.path, 16384, bytes(16384))
    invert_byte(flip.weights.path)
    bad.manifest.write_text("{")
    size.manifest.write_text(size.manifest.read_text().replace(": 65536", ": 7"))
    odd.manifest.write_text(odd.manifest.read_text() + "tail")
    (store.path / "blobs" / f"sha256-{'0' * 64}-partial").write_text("half")
    (store.path / "blobs" / os.fsdecode(HOSTILE.encode() + b"\n\xff")).write_text("stray")
    return store


def test_the_schema_describes_every_field_of_checks_repairs_and_merges(blobcheck, wreck, store):
    model = store.add_model(size=2 << 20)
    store.add_blob(b"orphan")
    spare = shutil.copytree(store.path, blobcheck.scratch / "spare")
    (spare / model.template.name).chmod(0)
    Store(store.path / "inner")
    broken = model_files.safetensors().replace(b":", b",", 1)
    files = {"listed.safetensors": broken, "bare.safetensors": broken}
    files["SHA256SUMS"] = model_files.list_of({"listed.safetensors": broken})
    model_files.make_directory(blobcheck.scratch / "plain", files)
    reports = [
        blobcheck.report("plain"),
        blobcheck.report(wreck),
        blobcheck.report(store),
        blobcheck.report(store, "--quick", "--model", model.name),
        blobcheck.report(store, "--no-state", "--rate-limit", "1K", "--deadline", "50ms"),
        blobcheck.report(spare, "--no-state", unprivileged=True),
        blobcheck.report("absent"),
        blobcheck.report(wreck, "--shard", "0/2", "--report", "0.json"),
        blobcheck.report(wreck, "--shard", "1/2", "--report", "1.json"),
        blobcheck.report("merge", "0.json", "1.json"),
        blobcheck.report("merge", "0.json"),
        blobcheck.report(wreck, "--model", "127.0.0.1:1/test/zero", "--report", "zero.json"),
        blobcheck.report("merge", "zero.json"),
        blobcheck.report(wreck, "--quarantine", "--report", "whole.json"),
        blobcheck.report("merge", "0.json", "1.json", "zero.json", "whole.json"),
        blobcheck.report("merge", ROOT / "tests/fixtures/formats/report-1-merged.json"),
    ]
    zero(model.weights.path)
    reports.append(blobcheck.report("repair", store, "--offline", "--from", spare))
    assert reports[-1].finding("zero-filled")["repaired"]
    for report in reports:
        jsonschema.validate(report.json, closed(SCHEMA))
    documented = set(re.findall(r"^\| `([a-z-]+)` \| (?:damage|unverified|notice) ", MANUAL, re.M))
    seen = {finding["kind"] for report in reports for finding in report.findings}
    needs_hub_or_sidecar = {"differs", "edited", "outdated"}
    assert seen | needs_hub_or_sidecar | {"unstable", "no-digest", "suspect"} == documented


def test_the_schema_allows_new_fields_and_refuses_wrong_ones(blobcheck, wreck):
    report = blobcheck.report(wreck).json
    validator = jsonschema.Draft202012Validator(SCHEMA)
    assert validator.is_valid(report | {"added_later": 1})
    assert not validator.is_valid(report | {"verdict": "fine"})
    assert not validator.is_valid(report | {"verdict": "clean", "complete": False})
    for field, value in {"digest": "sha256:12", "size": -1, "severity": "bad"}.items():
        changed = copy.deepcopy(report)
        changed["stores"][0]["findings"][0][field] = value
        assert not validator.is_valid(changed), field


def test_promtool_accepts_the_metrics_of_hostile_absent_and_repeated_stores(blobcheck, wreck):
    metrics = blobcheck.run(wreck, wreck, "absent\n", "--format", "prometheus").stdout
    promtool("check", "metrics", text=metrics)
    series = [line.rsplit(" ", 1)[0] for line in metrics.splitlines() if line[0] != "#"]
    assert len(series) == len(set(series))
    assert re.search(r'^blobcheck_damaged\{store=".*<img.*"\} 1$', metrics, re.M)
    assert re.search(r'^blobcheck_complete\{store=".*absent\\\\x0a"\} 0$', metrics, re.M)


def test_the_rules_and_the_manual_name_only_metrics_that_are_written(blobcheck, wreck):
    def names(text):
        return set(re.findall(r"\bblobcheck_[a-z_]+", text))

    written = names(blobcheck.run(wreck, "--format", "prometheus").stdout)
    assert set() < names((RULES / "blobcheck.rules.yml").read_text()) <= written
    assert names(MANUAL) == written


def test_the_alert_rules_pass_their_promtool_tests():
    assert "SUCCESS" in promtool("test", "rules", RULES / "blobcheck.rules.test.yml")


def test_plugin_output_agrees_with_its_exit_status_and_has_one_bar(blobcheck, wreck, store):
    for target, status, word in [(store, 0, "OK"), (wreck, 2, "CRITICAL"), ("x", 3, "UNKNOWN")]:
        done = blobcheck.run(target, "--format", "monitoring")
        assert done.returncode == status
        assert re.match(rf"BLOBCHECK {word} - .+ \|( \w+=[\d.]+[Bs]?;;0?;0)+\n", done.stdout)
        assert done.stdout.count("|") == 1


class Page(HTMLParser):
    """What Chromium made of a file."""

    def __init__(self, path):
        super().__init__()
        self.elements = []
        self.texts = []
        command = [
            tool("chromium"),
            *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
            *("--disable-background-networking", "--disable-component-update"),
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            f"--user-data-dir={path.parent / 'profile'}",
            *("--dump-dom", path.as_uri()),
        ]
        self.feed(subprocess.check_output(command, encoding="utf-8", timeout=PATIENCE))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.elements and data.strip():
            self.texts.append((self.elements[-1][0], data))


def test_chromium_shows_verdict_models_map_and_commands_with_names_as_text(blobcheck, wreck):
    report = blobcheck.report(wreck, "--report", "page.html")
    page = Page(blobcheck.scratch / "page.html")
    assert not {tag for tag, _ in page.elements} & {"script", "img", "link"}
    assert not any("src" in attributes for _, attributes in page.elements)
    body = [(tag, text) for tag, text in page.texts if tag not in ("title", "style")]
    assert body[0] == ("b", "Damaged:")
    assert any(tag == "h3" and "<img src=x onerror=alert(1)><script>" in text for tag, text in body)
    assert set(report.models) <= {text for tag, text in body if tag == "td"}
    assert ("rect", {"class": "wrong", "x": "50", "width": "50", "height": "1"}) in page.elements
    assert report.commands
    assert [shlex.split(text) for tag, text in body if tag == "pre"] == report.commands
