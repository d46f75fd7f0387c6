"""Follows every step of advice, for each kind of finding alone and in pairs.

`unstable`, `not-reached`, `no-store` and `no-digest` are not here: no file in an Ollama store
gives them.
"""

import itertools
import json
import os
import re
import shutil
import subprocess

import pytest

from support.files import KIB, contents_of, digest_of, give_to, invert_byte, write_at, zero
from support.needs import needs_root
from support.ollama_store import NO_GGUF, Store
from support.program import NOBODY, PATIENCE
from support.registry import Registry, make_certificate


def edit_manifest(scene, old, new):
    manifest = scene.model.manifest
    manifest.write_text(manifest.read_text().replace(old, new))


def put_directory(_, blob):
    blob.path.unlink()
    blob.path.mkdir()


def misdeclare(scene, blob):
    edit_manifest(scene, f'"size": {len(blob.data)}', f'"size": {len(blob.data) + 1}')


def respell(scene, _):
    digest = scene.model.template.digest
    edit_manifest(scene, digest, digest.replace(":", "-"))


# Each takes the scene and a blob of its own. A name's first word is the kind of its finding.
FAULTS = {
    "missing": lambda _, blob: blob.path.unlink(),
    "missing but misnamed": lambda _, blob: blob.path.rename(blob.path.with_name("data")),
    "not-a-file": put_directory,
    "zero-filled": lambda _, blob: zero(blob.path),
    "truncated": lambda _, blob: os.truncate(blob.path, 5000),
    "oversized": lambda _, blob: blob.path.write_bytes(blob.data * 2),
    "zero-ranges": lambda _, blob: write_at(blob.path, 4 * KIB, bytes(8 * KIB)),
    "digest-mismatch": lambda _, blob: invert_byte(blob.path),
    "digest-mismatch of an orphan": lambda s, _: invert_byte(s.store.add_blob(b"rotten").path),
    "manifest-size": misdeclare,
    "manifest-quirk": respell,
    "manifest-invalid": lambda scene, _: zero(scene.model.manifest),
    "unreadable": lambda _, blob: blob.path.chmod(0),
    "orphan": lambda scene, _: scene.store.add_blob(b"unused"),
    "partial": lambda _, blob: blob.path.with_name(f"{blob.path.name}-partial").write_text("x"),
    "stray": lambda scene, _: (scene.store.path / "blobs/notes.txt").write_text("mine"),
}
CASES = [(name,) for name in FAULTS] + list(itertools.combinations(FAULTS, 2))


@pytest.fixture(scope="module")
def certificate(public_directory):
    return make_certificate(public_directory)


@pytest.fixture(scope="module")
def registry(certificate):
    with Registry(certificate) as server:
        yield server


def admit(registry, clients):
    """Lets in everyone, only Ollama (a private model) or no one, or has nothing to give."""

    def answer(request):
        is_ollama = not request.headers["User-Agent"].startswith("blobcheck")
        if clients == "has nothing":
            request.reply(404)
        elif clients == "no one" or (clients == "ollama" and not is_ollama):
            request.reply(403)
        elif is_ollama and request.command == "GET" and re.search(r"/blobs/[^?]*$", request.path):
            # Ollama insists on a redirect to a host of another name.
            there = f"https://localhost:{registry.server_port}{request.path}?data"
            request.reply(307, b"", {"Location": there})
        else:
            registry.serve(request)

    registry.answer = answer


class Scene:
    """A model with the faults, and another that shares its weights."""

    def __init__(self, path, registry, faults):
        self.store, self.registry, self.faults = Store(path), registry, faults
        self.model = self.store.add_model(host=registry.host, size=32 * KIB)
        weights = self.model.weights
        registry.publish(self.store.add_model("sharer", host=registry.host, weights=weights.data))
        adapter = self.store.add_blob(NO_GGUF + b"adapter." * 2999)
        manifest = json.loads(self.model.manifest.read_text())
        manifest["layers"].append(manifest["layers"][0] | {"digest": adapter.digest, "size": 24000})
        self.model.manifest.write_text(json.dumps(manifest))
        registry.publish(self.model, adapter)
        self.whole = contents_of(path / "blobs")
        for fault, blob in zip(faults, (adapter, weights), strict=False):
            FAULTS[fault](self, blob)
        self.is_unprivileged = "unreadable" in faults
        self.hand_over()

    def hand_over(self):
        if self.is_unprivileged:
            give_to(NOBODY, self.store.path)

    def pull_as_ollama_does(self, command):
        """Trusts whatever has a blob's name, and overwrites the manifest."""
        host, _, rest = command[-1].partition("/")
        name, _, tag = rest.partition(":")
        manifest = self.registry.files[f"/v2/{name}/manifests/{tag}"]
        parsed = json.loads(manifest)
        for layer in (parsed["config"], *parsed["layers"]):
            path = self.store.path / "blobs" / layer["digest"].replace(":", "-")
            if not path.exists():
                path.write_bytes(self.registry.files[f"/v2/{name}/blobs/{layer['digest']}"])
        (self.store.path / "manifests" / host / name / tag).write_bytes(manifest)
        self.hand_over()

    def follow_advice(self, blobcheck, env, pull, *, has_login=False):
        """Checks, follows each step and the advice that it prints, and gives a last check.

        A user whose Ollama `has_login` also follows the note for that case.
        """

        def run(words):
            if words[0] == "ollama":
                assert words[1] == "pull" and words[-1].startswith("127.0.0.1:")
                pull(words)
                return []
            unprivileged = self.is_unprivileged and words[0] != "sudo"
            arguments = words[words.index("blobcheck") + 1 :]
            report = blobcheck.report(*arguments, env=env, unprivileged=unprivileged)
            notes = " ".join(report.store.get("notes", []))
            if has_login and "repeat the repair with --quarantine" in notes:
                return [[*words, "--quarantine"]]
            return report.commands

        files = [path for path in self.store.path.rglob("*") if path.is_file()]
        blobs = {digest_of(path.read_bytes()) for path in files if path.parent.name == "blobs"}
        manifests = {path: path.read_bytes() for path in files if path.name == "latest"}
        steps, done = [["blobcheck", str(self.store.path)]], []
        while steps:
            done.append(steps.pop(0))
            steps += [step for step in run(done[-1]) if step not in done + steps]
            assert blobs <= set(contents_of(self.store.path).values()), f"lost after {done}"
        for path, content in manifests.items():
            published = self.registry.files[f"/v2/test/{path.parent.name}/manifests/latest"]
            assert path.read_bytes() in (content, published)
        return blobcheck.report(self.store)

    def models_that_load(self):
        """Ollama asks only that each file is there."""
        loading = set()
        for path in self.store.path.glob("manifests/*/test/*/latest"):
            digests = re.findall(r"sha256[:-](\w{64})", path.read_text())
            if digests and all((self.store.path / f"blobs/sha256-{d}").is_file() for d in digests):
                loading.add(path.parent.name)
        return loading

    def assert_whole(self, report):
        assert report.verdict == "clean", (self.faults, report.findings)
        assert self.whole.items() <= contents_of(self.store.path / "blobs").items(), self.faults


def marked(cases):
    return [
        pytest.param(case, id=" + ".join(case), marks=[needs_root] * ("unreadable" in case))
        for case in cases
    ]


@pytest.mark.parametrize("faults", marked(CASES))
@pytest.mark.parametrize("clients", ["everyone", "ollama"])
def test_advice_loses_no_file_and_ends_in_an_intact_store_if_the_registry_serves(
    blobcheck, scratch, registry, certificate, clients, faults
):
    scene = Scene(scratch / "models", registry, faults)
    admit(registry, clients)
    pull = scene.pull_as_ollama_does
    report = scene.follow_advice(blobcheck, certificate.trusted, pull, has_login=True)
    scene.assert_whole(report)


@pytest.mark.parametrize("faults", marked(CASES[: len(FAULTS)]))
@pytest.mark.parametrize("clients", ["no one", "has nothing"])
def test_each_fault_gives_its_finding_and_advice_loses_no_file_or_model_when_no_registry_serves(
    blobcheck, scratch, registry, certificate, clients, faults
):
    scene = Scene(scratch / "models", registry, faults)
    admit(registry, clients)
    loading = scene.models_that_load()
    blobcheck.report(scene.store, unprivileged=scene.is_unprivileged).finding(faults[0].split()[0])
    scene.follow_advice(blobcheck, certificate.trusted, lambda _: None)
    assert scene.models_that_load() >= loading


def test_advice_ends_in_an_intact_store_with_the_real_ollama_pulling_a_private_model(
    blobcheck, registry, certificate, ollama
):
    def pull(words):
        command = [ollama.program, *words[1:]]
        done = subprocess.run(command, env=ollama.env, capture_output=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr[-500:]

    ollama.env |= certificate.trusted
    with ollama:
        for fault in sorted(FAULTS.keys() - {"unreadable"}):
            shutil.rmtree(ollama.path, ignore_errors=True)
            scene = Scene(ollama.path, registry, (fault,))
            admit(registry, "ollama")
            report = scene.follow_advice(blobcheck, certificate.trusted, pull, has_login=True)
            scene.assert_whole(report)
