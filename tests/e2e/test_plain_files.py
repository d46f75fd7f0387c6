"""Folders of model files that have no digests, and what lies beside stores."""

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
    make_folder,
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
def folder(scratch):
    return scratch / "weights"


def notices(report, kind):
    return sorted(f["path"] for f in report.findings if f["kind"] == kind)


def test_whole_files_are_no_pass_until_the_advised_seal(blobcheck, folder):
    report = blobcheck.report(make_folder(folder, WHOLE))
    assert (report.store["kind"], report.verdict) == ("files", "incomplete")
    assert kinds_by_path(report) == dict.fromkeys(WHOLE, "no-digest")
    assert report.models == dict.fromkeys(WHOLE, "unverified")
    (command,) = report.commands
    assert blobcheck.run(*command[1:]).returncode == 0
    assert blobcheck.report(folder).models == dict.fromkeys(WHOLE, "ok")


def test_other_files_get_no_finding(blobcheck, folder):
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
        "folder.gguf/notes.txt": b"",
    }
    make_folder(folder, others)
    assert blobcheck.report(folder).faults == ["no-store"]
    make_folder(folder, {"m.gguf": gguf()})
    assert [f["path"] for f in blobcheck.report(folder).findings] == ["m.gguf"]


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
def test_a_broken_file_is_told_by_its_structure_and_stays(
    blobcheck, folder, name, data, kind, words
):
    before = contents_of(make_folder(folder, {name: data}))
    for command in (["check"], ["repair", "--offline"]):
        report = blobcheck.report(*command, folder, "--quarantine")
        assert (report.faults, report.models) == ([kind], {name: "damaged"})
        assert words in report.finding(kind)["message"]
        assert (report.blobs["damaged"], report.commands) == (1, [])
        assert contents_of(folder) == before


def test_a_cut_file_gets_its_real_size_and_the_tensors_that_it_lost(blobcheck, folder):
    make_folder(folder, {"m.gguf": gguf()[: -TENSOR - 1]})
    finding = blobcheck.report(folder).finding("truncated")
    assert (finding["declared_size"], finding["tensors"]) == (len(gguf()), ["second", "third"])


def test_only_the_header_of_a_whole_file_is_read(blobcheck, folder):
    make_folder(folder, {"m.gguf": gguf(size=4 * MIB)})
    assert 0 < blobcheck.report(folder).store["bytes_read"] <= 64 * KIB


def test_a_dangling_link_is_missing_only_under_the_name_of_a_model(blobcheck, folder):
    make_folder(folder, {})
    for name in ("m.gguf", "m.pt", "pytorch_model.bin", "firmware.bin", "notes.txt"):
        (folder / name).symlink_to("/mnt/unplugged/file")
    missing = dict.fromkeys(["m.gguf", "m.pt", "pytorch_model.bin"], "missing")
    assert kinds_by_path(blobcheck.report(folder)) == missing


def test_a_pipe_and_a_closed_file_are_told_and_hold_nothing_up(blobcheck, folder):
    (make_folder(folder, {"closed.gguf": gguf()}) / "closed.gguf").chmod(0)
    os.mkfifo(folder / "pipe.gguf")
    report = blobcheck.report(folder, "--no-state", unprivileged=True)
    assert kinds_by_path(report) == {"closed.gguf": "unreadable", "pipe.gguf": "not-a-file"}


@pytest.mark.parametrize("files", [SPLIT, sharded()], ids=["split", "index"])
def test_each_absent_part_of_a_set_is_missing(blobcheck, folder, files):
    make_folder(folder, files)
    assert len(blobcheck.report(folder).models) == 1
    for part in sorted(files.keys() - {INDEX}):
        (folder / part).unlink()
        report = blobcheck.report(folder)
        assert (report.finding("missing")["path"], report.blobs["damaged"]) == (part, 1)
        assert list(report.models.values()) == ["damaged"]
        relaxed = blobcheck.report(folder, "--ignore-missing")
        assert (relaxed.verdict, part in relaxed.store["notes"][0]) == ("incomplete", True)
        write(folder / part, files[part])


def test_a_set_of_which_no_part_is_there_was_not_asked_for(blobcheck, folder):
    make_folder(folder, {INDEX: index_of(SHARDS), "m.gguf": gguf()})
    assert blobcheck.report(folder).faults == ["no-digest"]


def test_a_part_is_unstable_only_while_a_download_beside_it_is_fresh(blobcheck, folder):
    make_folder(folder, dict(list(SPLIT.items())[:2]) | {"elsewhere/x.part": b""})
    assert "missing" in blobcheck.report(folder).faults
    partial = write(folder / "q4/downloading_m-00003-of-00003.gguf.part", b"GGUF")
    assert blobcheck.report(folder).faults == ["no-digest", "no-digest", "unstable"]
    make_old(partial)
    assert "missing" in blobcheck.report(folder).faults


@pytest.mark.parametrize(("data", "kind"), [(b"", "truncated"), (bytes(KIB), "zero-filled")])
def test_a_blank_shard_is_damage_though_it_does_not_begin_as_a_zip(blobcheck, folder, data, kind):
    parts = {"pytorch_model-1.bin": torch_zip(), "pytorch_model-2.bin": data}
    make_folder(folder, parts | {"pytorch_model.bin.index.json": index_of(parts)})
    assert blobcheck.report(folder).finding(kind)["path"] == "pytorch_model-2.bin"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (index_of(SHARDS)[:40], "cut short"),
        (index_of(SHARDS).decode().encode("utf-16"), "UTF-16"),
        (index_of(["../m.safetensors"]), "outside its folder"),
        (b'{"weight_map": {"w": 1}}', "weight_map"),
    ],
    ids=["cut", "utf-16", "leads out", "no names"],
)
def test_an_index_that_cannot_be_used_is_named_with_the_cause(blobcheck, folder, data, words):
    make_folder(folder, sharded() | {INDEX: data})
    finding = blobcheck.report(folder).finding("manifest-invalid")
    assert (finding["path"], words in finding["message"]) == (INDEX, True)


def test_one_file_means_that_model_with_its_set_and_no_other(blobcheck, folder):
    make_folder(folder, SPLIT | {"q4/cut.gguf": gguf()[:KIB], "SHA256SUMS": list_of(SPLIT)})
    first, _, last = (folder / name for name in SPLIT)
    report = blobcheck.report(first)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 3)
    assert report.json["only_models"] == ["m.gguf"]
    last.unlink()
    assert kinds_by_path(blobcheck.report(first)) == {last.name: "missing"}


def test_files_that_are_named_together_make_one_store(blobcheck, folder):
    make_folder(folder, {"a.gguf": gguf(), "b.gguf": gguf()[:KIB], "c.gguf": b""})
    report = blobcheck.report(folder / "a.gguf", folder / "b.gguf")
    assert report.models == {"a.gguf": "unverified", "b.gguf": "damaged"}
    for paths in ([folder / "a.gguf", folder], [folder, folder / "a.gguf"]):
        assert len(blobcheck.report(*paths).models) == 3


def test_a_report_on_one_file_does_not_replace_one_on_its_folder(blobcheck, scratch, folder):
    make_folder(folder, {"a.gguf": gguf(), "b.gguf": b"", "a.gguf.sha256": hex_of(gguf())})
    blobcheck.run(folder, "--report", scratch / "whole.json")
    whole = json.loads((scratch / "whole.json").read_text()) | {"started": "2020-01-01T00:00:00Z"}
    (scratch / "whole.json").write_text(json.dumps(whole))
    other = Store(scratch / "other")
    assert blobcheck.run(folder / "a.gguf", other, "--report", scratch / "one.json").returncode == 0
    assert blobcheck.report("merge", scratch / "whole.json", scratch / "one.json").faults == [
        "truncated"
    ]


@pytest.mark.parametrize("place", ["models", "ollama", ".ollama/models"])
def test_beside_a_store_a_whole_file_is_a_notice_and_a_broken_one_damage(blobcheck, folder, place):
    Store(folder / place).add_model()
    assert len(blobcheck.report(folder).json["stores"]) == 1
    path = write(folder / "llama/m.gguf", gguf())
    report = blobcheck.report(folder)
    assert (report.verdict, notices(report, "not-checked")) == ("clean", ["llama/m.gguf"])
    assert blobcheck.run("seal", folder).returncode == 0
    assert sum(s["blobs"]["verified"] for s in blobcheck.report(folder).json["stores"]) == 4
    zero(path)
    assert kinds_by_path(blobcheck.report(folder)) == {"llama/m.gguf": "zero-filled"}


def test_shards_beside_a_store_merge_to_the_verdict_of_the_whole(blobcheck, scratch, folder):
    Store(folder / "models").add_model()
    make_folder(folder, WHOLE)
    parts = [scratch / f"{i}.json" for i in range(2)]
    for verdict, damaged in (("clean", 0), ("damaged", 1)):
        for i, part in enumerate(parts):
            blobcheck.run(folder, "--shard", f"{i}/2", "--report", part)
        merged = blobcheck.report("merge", *parts)
        assert merged.verdict == verdict
        assert sum(store["blobs"]["damaged"] for store in merged.json["stores"]) == damaged
        zero(folder / "m.gguf")


def test_the_list_of_another_download_beside_a_store_is_only_named(blobcheck, folder):
    Store(folder / "models").add_model()
    write(folder / "Downloads/SHA256SUMS", list_of({"absent.iso": b""}))
    write(folder / "m.gguf", gguf())
    report = blobcheck.report(folder)
    assert (report.verdict, "Downloads/SHA256SUMS" in notices(report, "not-checked")) == (
        "clean",
        True,
    )
    assert blobcheck.report(folder / "Downloads").faults == ["missing"]


def test_what_a_publishers_list_beside_a_store_names_is_missing_unless_that_is_allowed(
    blobcheck, folder
):
    Store(folder / "models").add_model()
    lists = {
        "SHA256SUMS": list_of({"q8.gguf": gguf(), "q4.gguf": b""}),
        "a.iso.sha256": hex_of(b""),
    }
    make_folder(folder / "Downloads", lists | {"q8.gguf": gguf()})
    assert blobcheck.report(folder).faults == ["missing", "missing"]
    assert blobcheck.report(folder, "--ignore-missing").verdict == "clean"
    zero(folder / "Downloads/q8.gguf")
    assert blobcheck.report(folder, "--ignore-missing").faults == ["zero-filled"]


def test_a_link_to_a_folder_on_a_drive_that_is_away_is_named_even_far_from_models(
    blobcheck, folder
):
    (make_folder(folder, WHOLE) / "far").mkdir()
    (folder / "far/loras").symlink_to("/mnt/unplugged")
    assert notices(blobcheck.report(folder), "not-checked") == ["far/loras"]


def test_a_name_that_calls_for_99999_parts_gets_a_thousand_findings(blobcheck, folder):
    make_folder(folder, {"m-00001-of-99999.gguf": gguf()})
    assert blobcheck.report(folder).faults.count("missing") == 1000


def test_a_model_file_inside_a_store_is_named(blobcheck, store):
    store.add_model()
    write(store.path / "import/m.gguf", gguf())
    report = blobcheck.report(store)
    assert (report.verdict, notices(report, "not-checked")) == ("clean", ["import/m.gguf"])


def test_a_pointer_is_a_notice_only_in_a_clone_that_has_lfs(blobcheck, folder):
    write(folder / "clone/m.gguf", lfs_pointer(gguf()))
    assert blobcheck.report(folder / "clone").faults == ["malformed"]
    unpack_store("git-lfs", folder).rename(folder / "clone/.git")
    for path in (folder, folder / "clone"):
        report = blobcheck.report(path)
        assert report.verdict == "clean"
        assert "lfs pull" in report.finding("not-checked")["message"]


def test_digest_named_files_and_model_files_in_one_folder_are_both_checked(blobcheck, folder):
    files = {hex_of(b"another hash"): b"sound", "cut.gguf": gguf()[:KIB], "m.gguf": gguf()}
    make_folder(folder, files | {"SHA256SUMS": list_of({"m.gguf": gguf()})})
    report = blobcheck.report(folder)
    assert (report.faults, report.blobs["verified"]) == (["no-digest", "truncated"], 1)


@pytest.mark.parametrize("place", [".lmstudio/models", ".cache/lm-studio/models", "big disk"])
def test_the_folder_of_lm_studio_is_named_and_all_checks_it(blobcheck, store, place):
    store.add_model()
    blobcheck.env["OLLAMA_MODELS"] = str(store.path)
    models = blobcheck.home / place
    write(blobcheck.home / ".lmstudio/settings.json", json.dumps({"downloadsFolder": str(models)}))
    make_folder(models, {})
    assert blobcheck.report("--all").verdict == "clean"
    write(models / "acme/m-GGUF/m.gguf", gguf()[:KIB])
    assert str(models) in blobcheck.report().finding("not-checked")["message"]
    for args in (["--all"], ["--kind", "files", "--all"], [blobcheck.home]):
        assert kinds_by_path(blobcheck.report(*args)) == {"acme/m-GGUF/m.gguf": "truncated"}


@needs_root
def test_root_quotes_no_header_that_the_owner_of_a_link_may_not_read(blobcheck, scratch, folder):
    secret = write(scratch / "secret", gguf(names=["classified"])[:-1])
    secret.chmod(0o600)
    link = make_folder(folder, {}) / "m.gguf"
    link.symlink_to(secret)
    assert "classified" in blobcheck.run(folder).stdout
    os.lchown(link, NOBODY, NOBODY)
    assert "classified" not in blobcheck.run(folder).stdout
    assert blobcheck.report(folder).faults == ["unreadable"]
