"""Directories of model files that have no digests, and what lies beside stores."""

import json
import os

import pytest

from support.files import KIB, MIB, contents_of, random_bytes, unpack_store, zero
from support.made_store import hex_of, write
from support.model_files import (
    INDEX,
    SHARDS,
    TENSOR,
    WEB_PAGE,
    gguf,
    index_of,
    kinds_by_path,
    lfs_pointer,
    list_of,
    make_directory,
    make_old,
    safetensors,
    sharded,
    torch_zip,
)
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY

WHOLE = {"m.gguf": gguf(), "a/M.SafeTensors": safetensors(), "b/m.pt": torch_zip()}
SPLIT = {f"q4/m-0000{n}-of-00003.gguf": gguf(n) for n in (1, 2, 3)}


@pytest.fixture
def directory(scratch):
    return scratch / "weights"


def notices(report, kind):
    return sorted(f["path"] for f in report.findings if f["kind"] == kind)


def test_whole_files_are_no_pass_until_the_advised_seal(blobcheck, directory):
    report = blobcheck.report(make_directory(directory, WHOLE))
    assert (report.store["kind"], report.verdict) == ("files", "incomplete")
    assert kinds_by_path(report) == dict.fromkeys(WHOLE, "no-digest")
    assert report.models == dict.fromkeys(WHOLE, "unverified")
    assert "`blobcheck seal`" in report.store["advice"][0]["note"]
    assert blobcheck.run("seal", directory).returncode == 0
    assert blobcheck.report(directory).models == dict.fromkeys(WHOLE, "ok")


def test_other_files_get_no_finding(blobcheck, directory):
    others = {
        "README.md": b"",
        "._m.gguf": b"\0\5\26\7",
        ".trash/cut.gguf": gguf()[:KIB],
        "firmware.bin": random_bytes(KIB),
        "old-pickle.ckpt": b"\x80\x02" + random_bytes(KIB),
        "site.pth": b"import os\n",
        "empty.pth": b"",
        "openvino_model.bin": bytes(8 * KIB),
        "search.index.json": b"[1, 2]",
        "directory.gguf/notes.txt": b"",
    }
    make_directory(directory, others)
    assert blobcheck.report(directory).faults == ["no-store"]
    make_directory(directory, {"m.gguf": gguf()})
    assert [f["path"] for f in blobcheck.report(directory).findings] == ["m.gguf"]


@pytest.mark.parametrize(
    ("name", "data", "kind", "words"),
    [
        ("m.gguf", b"", "truncated", "empty"),
        ("m.gguf", gguf()[:-1], "truncated", "1 byte short"),
        ("m.safetensors", safetensors()[:20], "truncated", "inside its header"),
        ("m.ckpt", torch_zip()[:-1], "truncated", "zip"),
        ("m.gguf", gguf()[:TENSOR] + gguf(), "oversized", "appended"),
        ("m.gguf", gguf() * 2, "oversized", "appended"),
        ("m.safetensors", safetensors() + b"\n", "oversized", "1 byte longer"),
        ("m.gguf", bytes(3 * MIB + 1), "zero-filled", "every byte"),
        ("m.gguf", bytes(3 * MIB) + b"!", "malformed", "zeros"),
        ("m.pth", bytes(8 * KIB), "zero-filled", "every byte"),
        ("m.pt", b"", "truncated", "empty"),
        ("m.ckpt", WEB_PAGE, "malformed", "web page"),
        ("m.gguf", WEB_PAGE, "malformed", "web page"),
        ("pytorch_model.bin", lfs_pointer(torch_zip()), "malformed", "LFS pointer"),
    ],
    ids=lambda value: len(value) if isinstance(value, bytes) else value,
)
def test_a_broken_file_is_reported_by_its_structure_and_stays(
    blobcheck, directory, name, data, kind, words
):
    before = contents_of(make_directory(directory, {name: data}))
    for command in (["check"], ["repair", "--offline"]):
        report = blobcheck.report(*command, directory, "--quarantine")
        assert (report.faults, report.models) == ([kind], {name: "damaged"})
        assert words in report.finding(kind)["message"]
        assert report.blobs["damaged"] == 1
        assert report.commands in ([], [["blobcheck", "repair", str(directory), "--online"]])
        assert contents_of(directory) == before


def test_a_cut_file_gets_its_real_size_and_the_tensors_that_it_lost(blobcheck, directory):
    make_directory(directory, {"m.gguf": gguf()[: -TENSOR - 1]})
    finding = blobcheck.report(directory).finding("truncated")
    assert (finding["declared_size"], finding["tensors"]) == (len(gguf()), ["second", "third"])


def test_quick_reads_only_the_header_of_an_intact_file(blobcheck, directory):
    make_directory(directory, {"m.gguf": gguf(size=4 * MIB)})
    assert 0 < blobcheck.report(directory, "--quick").store["bytes_read"] <= 64 * KIB


def test_a_dangling_symlink_is_missing_only_under_the_name_of_a_model(blobcheck, directory):
    make_directory(directory, {})
    for name in ("m.gguf", "m.pt", "pytorch_model.bin", "firmware.bin", "notes.txt"):
        (directory / name).symlink_to("/mnt/unplugged/file")
    missing = dict.fromkeys(["m.gguf", "m.pt", "pytorch_model.bin"], "missing")
    assert kinds_by_path(blobcheck.report(directory)) == missing


def test_a_pipe_and_an_unreadable_file_are_reported_and_hold_nothing_up(blobcheck, directory):
    (make_directory(directory, {"closed.gguf": gguf()}) / "closed.gguf").chmod(0)
    os.mkfifo(directory / "pipe.gguf")
    report = blobcheck.report(directory, "--no-state", unprivileged=True)
    assert kinds_by_path(report) == {"closed.gguf": "unreadable", "pipe.gguf": "not-a-file"}


@pytest.mark.parametrize("files", [SPLIT, sharded()], ids=["split", "index"])
def test_each_absent_part_of_a_set_is_missing(blobcheck, directory, files):
    make_directory(directory, files)
    assert len(blobcheck.report(directory).models) == 1
    for part in sorted(files.keys() - {INDEX}):
        (directory / part).unlink()
        report = blobcheck.report(directory)
        assert (report.finding("missing")["path"], report.blobs["damaged"]) == (part, 1)
        assert list(report.models.values()) == ["damaged"]
        relaxed = blobcheck.report(directory, "--ignore-missing")
        assert (relaxed.verdict, part in relaxed.store["notes"][0]) == ("incomplete", True)
        write(directory / part, files[part])


def test_a_set_of_which_no_part_is_there_was_not_asked_for(blobcheck, directory):
    make_directory(directory, {INDEX: index_of(SHARDS), "m.gguf": gguf()})
    assert blobcheck.report(directory).faults == ["no-digest"]


def test_a_part_is_unstable_only_while_a_download_beside_it_is_fresh(blobcheck, directory):
    make_directory(directory, dict(list(SPLIT.items())[:2]) | {"elsewhere/x.part": b""})
    assert "missing" in blobcheck.report(directory).faults
    partial = write(directory / "q4/downloading_m-00003-of-00003.gguf.part", b"GGUF")
    assert blobcheck.report(directory).faults == ["no-digest", "no-digest", "unstable"]
    make_old(partial)
    assert "missing" in blobcheck.report(directory).faults


@pytest.mark.parametrize(("data", "kind"), [(b"", "truncated"), (bytes(KIB), "zero-filled")])
def test_a_blank_shard_is_damage_though_it_does_not_begin_as_a_zip(
    blobcheck, directory, data, kind
):
    parts = {"pytorch_model-1.bin": torch_zip(), "pytorch_model-2.bin": data}
    make_directory(directory, parts | {"pytorch_model.bin.index.json": index_of(parts)})
    assert blobcheck.report(directory).finding(kind)["path"] == "pytorch_model-2.bin"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (index_of(SHARDS)[:40], "truncated"),
        (index_of(SHARDS).decode().encode("utf-16"), "UTF-16"),
        (index_of(["../m.safetensors"]), "outside its directory"),
        (b'{"weight_map": {"w": 1}}', "weight_map"),
    ],
    ids=["cut", "utf-16", "leads out", "no names"],
)
def test_an_index_that_cannot_be_used_is_named_with_the_cause(blobcheck, directory, data, words):
    make_directory(directory, sharded() | {INDEX: data})
    finding = blobcheck.report(directory).finding("manifest-invalid")
    assert (finding["path"], words in finding["message"]) == (INDEX, True)


def test_one_file_means_that_model_with_its_set_and_no_other(blobcheck, directory):
    make_directory(directory, SPLIT | {"q4/cut.gguf": gguf()[:KIB], "SHA256SUMS": list_of(SPLIT)})
    first, _, last = (directory / name for name in SPLIT)
    report = blobcheck.report(first)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 3)
    assert report.json["only_models"] == ["m.gguf"]
    last.unlink()
    assert kinds_by_path(blobcheck.report(first)) == {last.name: "missing"}


def test_files_that_are_named_together_make_one_store(blobcheck, directory):
    make_directory(directory, {"a.gguf": gguf(), "b.gguf": gguf()[:KIB], "c.gguf": b""})
    report = blobcheck.report(directory / "a.gguf", directory / "b.gguf")
    assert report.models == {"a.gguf": "unverified", "b.gguf": "damaged"}
    for paths in ([directory / "a.gguf", directory], [directory, directory / "a.gguf"]):
        assert len(blobcheck.report(*paths).models) == 3


def test_a_report_on_one_file_does_not_replace_one_on_its_directory(blobcheck, scratch, directory):
    make_directory(directory, {"a.gguf": gguf(), "b.gguf": b"", "a.gguf.sha256": hex_of(gguf())})
    blobcheck.run(directory, "--report", scratch / "whole.json")
    whole = json.loads((scratch / "whole.json").read_text()) | {"started": "2020-01-01T00:00:00Z"}
    (scratch / "whole.json").write_text(json.dumps(whole))
    other = Store(scratch / "other")
    assert (
        blobcheck.run(directory / "a.gguf", other, "--report", scratch / "one.json").returncode == 0
    )
    assert blobcheck.report("merge", scratch / "whole.json", scratch / "one.json").faults == [
        "truncated"
    ]


@pytest.mark.parametrize("place", ["models", "ollama", ".ollama/models"])
def test_beside_a_store_an_intact_file_is_a_notice_and_a_broken_one_damage(
    blobcheck, directory, place
):
    Store(directory / place).add_model()
    assert len(blobcheck.report(directory).json["stores"]) == 1
    path = write(directory / "llama/m.gguf", gguf())
    report = blobcheck.report(directory)
    assert (report.verdict, notices(report, "not-checked")) == ("clean", ["llama/m.gguf"])
    assert blobcheck.run("seal", directory).returncode == 0
    assert sum(s["blobs"]["verified"] for s in blobcheck.report(directory).json["stores"]) == 4
    zero(path)
    assert kinds_by_path(blobcheck.report(directory)) == {"llama/m.gguf": "zero-filled"}


def test_shards_beside_a_store_merge_to_the_verdict_of_the_whole(blobcheck, scratch, directory):
    Store(directory / "models").add_model()
    make_directory(directory, WHOLE)
    parts = [scratch / f"{i}.json" for i in range(2)]
    for verdict, damaged in (("clean", 0), ("damaged", 1)):
        for i, part in enumerate(parts):
            blobcheck.run(directory, "--shard", f"{i}/2", "--report", part)
        merged = blobcheck.report("merge", *parts)
        assert merged.verdict == verdict
        assert sum(store["blobs"]["damaged"] for store in merged.json["stores"]) == damaged
        zero(directory / "m.gguf")


def test_the_list_of_another_download_beside_a_store_is_only_named(blobcheck, directory):
    Store(directory / "models").add_model()
    write(directory / "Downloads/SHA256SUMS", list_of({"absent.iso": b""}))
    write(directory / "m.gguf", gguf())
    report = blobcheck.report(directory)
    assert (report.verdict, "Downloads/SHA256SUMS" in notices(report, "not-checked")) == (
        "clean",
        True,
    )
    assert blobcheck.report(directory / "Downloads").faults == ["missing"]


def test_what_a_publishers_list_beside_a_store_names_is_missing_unless_that_is_allowed(
    blobcheck, directory
):
    Store(directory / "models").add_model()
    lists = {
        "SHA256SUMS": list_of({"q8.gguf": gguf(), "q4.gguf": b""}),
        "a.iso.sha256": hex_of(b""),
    }
    make_directory(directory / "Downloads", lists | {"q8.gguf": gguf()})
    assert blobcheck.report(directory).faults == ["missing", "missing"]
    assert blobcheck.report(directory, "--ignore-missing").verdict == "clean"
    zero(directory / "Downloads/q8.gguf")
    assert blobcheck.report(directory, "--ignore-missing").faults == ["zero-filled"]


def test_a_symlink_to_a_directory_on_a_drive_that_is_away_is_reported_even_far_from_models(
    blobcheck, directory
):
    (make_directory(directory, WHOLE) / "far").mkdir()
    (directory / "far/loras").symlink_to("/mnt/unplugged")
    assert notices(blobcheck.report(directory), "not-checked") == ["far/loras"]


def test_a_name_that_calls_for_99999_parts_gets_a_thousand_findings(blobcheck, directory):
    make_directory(directory, {"m-00001-of-99999.gguf": gguf()})
    assert blobcheck.report(directory).faults.count("missing") == 1000


def test_a_model_file_inside_a_store_is_reported(blobcheck, store):
    store.add_model()
    write(store.path / "import/m.gguf", gguf())
    report = blobcheck.report(store)
    assert (report.verdict, notices(report, "not-checked")) == ("clean", ["import/m.gguf"])


def test_a_pointer_is_a_notice_only_in_a_clone_that_has_lfs(blobcheck, directory):
    write(directory / "clone/m.gguf", lfs_pointer(gguf()))
    assert blobcheck.report(directory / "clone").faults == ["malformed"]
    unpack_store("git-lfs", directory).rename(directory / "clone/.git")
    for path in (directory, directory / "clone"):
        report = blobcheck.report(path)
        assert report.verdict == "clean"
        assert "lfs pull" in report.finding("not-checked")["message"]


def test_digest_named_files_and_model_files_in_one_directory_are_both_checked(blobcheck, directory):
    files = {hex_of(b"another hash"): b"intact", "cut.gguf": gguf()[:KIB], "m.gguf": gguf()}
    make_directory(directory, files | {"SHA256SUMS": list_of({"m.gguf": gguf()})})
    report = blobcheck.report(directory)
    assert (report.faults, report.blobs["verified"]) == (["no-digest", "truncated"], 1)


@pytest.mark.parametrize("place", [".lmstudio/models", ".cache/lm-studio/models", "big disk"])
def test_the_directory_of_lm_studio_is_reported_and_all_checks_it(blobcheck, store, place):
    store.add_model()
    blobcheck.env["OLLAMA_MODELS"] = str(store.path)
    models = blobcheck.home / place
    write(blobcheck.home / ".lmstudio/settings.json", json.dumps({"downloadsFolder": str(models)}))
    make_directory(models, {})
    assert blobcheck.report("--all").verdict == "clean"
    write(models / "acme/m-GGUF/m.gguf", gguf()[:KIB])
    assert str(models) in blobcheck.report().finding("not-checked")["message"]
    for args in (["--all"], ["--kind", "files", "--all"], [blobcheck.home]):
        assert kinds_by_path(blobcheck.report(*args)) == {"acme/m-GGUF/m.gguf": "truncated"}


@needs_root
def test_root_quotes_no_header_that_the_owner_of_a_symlink_may_not_read(
    blobcheck, scratch, directory
):
    secret = write(scratch / "secret", gguf(names=["classified"])[:-1])
    secret.chmod(0o600)
    link = make_directory(directory, {}) / "m.gguf"
    link.symlink_to(secret)
    assert "classified" in blobcheck.run(directory).stdout
    os.lchown(link, NOBODY, NOBODY)
    assert "classified" not in blobcheck.run(directory).stdout
    assert blobcheck.report(directory).faults == ["unreadable"]
