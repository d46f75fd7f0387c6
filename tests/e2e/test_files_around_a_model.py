"""What the files around a model say of it: companions, external data, pieces and control files."""

import os
import subprocess

import pytest

from support.files import KIB, random_bytes
from support.hub import COMMIT
from support.made_store import write
from support.model_files import (
    INDEX,
    SHARDS,
    WEB_PAGE,
    Cache,
    etag_of,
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

MODEL = {"m.gguf": gguf()}
UNVERIFIED = {"m.gguf": "no-digest"}
HALVES = (gguf()[: 2 * KIB], gguf()[2 * KIB :])
PIECES = dict(zip(("m.gguf.part1of2", "m.gguf.part2of2"), HALVES, strict=True))
DATA = random_bytes(8 * KIB)


@pytest.fixture
def directory(scratch):
    return scratch / "it's weights"


def onnx_with_data_in(location):
    def number(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + number(n >> 7)

    def field(tag, data):
        return number(tag << 3 | 2) + number(len(data)) + data

    entries = {"location": location, "offset": "0", "length": str(len(DATA))}
    tensor = b"\x08" + number(len(DATA)) + b"\x10\x02" + field(8, b"w") + b"\x70\x01"
    for key, value in entries.items():
        tensor += field(13, field(1, key.encode()) + field(2, value.encode()))
    return b"\x08\x08" + field(7, field(5, tensor)) + field(8, b"\x10\x11")


def local_dir(path, files):
    for name, data in files.items():
        write(path / f".cache/huggingface/download/{name}.metadata", f"{COMMIT}\n{etag_of(data)}\n")
    return make_directory(path, files)


def paths_of(report, kind):
    return sorted(f["path"] for f in report.findings if f["kind"] == kind)


def notes_of(report):
    return " ".join(report.store.get("notes", []))


def run_the_join(message):
    subprocess.run(["sh", "-c", message[message.index(": cat ") + 2 :]], check=True)


# Companions.


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("config.json", WEB_PAGE),
        ("tokenizer.json", b""),
        ("merges.txt", bytes(4 * KIB)),
        ("tokenizer.model", lfs_pointer(DATA)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_beside_weights_is_malformed_and_not_sealed(blobcheck, directory, name, data):
    report = blobcheck.report(make_directory(directory, MODEL | {name: data}))
    assert kinds_by_path(report) == UNVERIFIED | {name: "malformed"}
    assert blobcheck.run("seal", directory).returncode == 1
    assert name not in (directory / "SHA256SUMS").read_text()


def test_a_broken_companion_is_malformed_when_it_is_the_argument(blobcheck, directory):
    make_directory(directory, MODEL | {"tokenizer.json": WEB_PAGE, "config.json": b""})
    report = blobcheck.report(directory / "tokenizer.json")
    assert kinds_by_path(report) == {"tokenizer.json": "malformed"}


def test_good_companions_and_bad_json_elsewhere_get_no_finding(blobcheck, directory):
    others = {"config.json": b"{}", "vocab.txt": b"<unk>\n<html>\n", "notes.txt": b""}
    others |= {"logs/empty.json": b"", "rom/firmware.bin": DATA, "rom/empty.json": b""}
    report = blobcheck.report(make_directory(directory, MODEL | others))
    assert [f["path"] for f in report.findings] == ["m.gguf"]
    assert blobcheck.run("seal", directory).returncode == 0


def test_a_pipelines_directories_without_weights_have_companions_too(blobcheck, directory):
    files = {"model_index.json": b"{}", "unet/m.gguf": gguf(), "tokenizer/vocab.json": b""}
    assert paths_of(blobcheck.report(make_directory(directory, files)), "malformed") == [
        "tokenizer/vocab.json"
    ]


def test_in_a_data_set_of_json_files_only_the_configuration_is_opened(blobcheck, directory):
    files = {f"{n}.json": b"" for n in range(1001)} | {"config.json": b""}
    report = blobcheck.report(make_directory(directory, MODEL | files))
    assert paths_of(report, "malformed") == ["config.json"]


@pytest.mark.parametrize(
    "make",
    [Cache, local_dir, lambda path, fs: make_directory(path, fs | {"SHA256SUMS": list_of(fs)})],
    ids=["cache", "local-dir", "listed"],
)
def test_a_companion_that_was_published_broken_is_unloadable(blobcheck, directory, make):
    files = MODEL | {"config.json": WEB_PAGE, "tokenizer.json": b"{}", "docs/a.json": b""}
    report = blobcheck.report(make(directory, files))
    assert report.verdict == "clean"
    assert "web page" in report.finding("unloadable")["message"]


# External data.


def test_the_external_data_of_an_onnx_file_is_a_part_of_its_model(blobcheck, directory):
    make_directory(directory, {"m.onnx": onnx_with_data_in("m.onnx_data"), "m.onnx_data": DATA})
    report = blobcheck.report(directory)
    assert (report.faults, report.models) == (["no-digest"] * 2, {"m.onnx": "unverified"})
    os.truncate(directory / "m.onnx_data", KIB)
    for argument in (directory, directory / "m.onnx", directory / "m.onnx_data"):
        assert blobcheck.report(argument).finding("truncated")["path"] == "m.onnx_data"
    assert blobcheck.run("seal", directory).returncode == 1
    assert "m.onnx_data" not in (directory / "SHA256SUMS").read_text()


@pytest.mark.parametrize("make", [make_directory, Cache, local_dir])
def test_absent_external_data_is_missing(blobcheck, directory, make):
    report = blobcheck.report(make(directory, {"m.onnx": onnx_with_data_in("m.onnx_data")}))
    assert "m.onnx needs it" in report.finding("missing")["message"]


def test_a_damaged_onnx_file_calls_for_no_data(blobcheck, directory):
    cache = Cache(directory, {"m.onnx": onnx_with_data_in("data"), "data": DATA})
    assert blobcheck.report(cache).verdict == "clean"
    cache.blob("m.onnx").write_bytes(onnx_with_data_in("dada"))
    assert blobcheck.report(cache).faults == ["digest-mismatch"]


def test_external_data_outside_the_directory_is_not_followed(blobcheck, directory):
    make_directory(directory, {"a/m.onnx": onnx_with_data_in("../data"), "data": b""})
    report = blobcheck.report(directory)
    assert kinds_by_path(report) == {"a/m.onnx": "no-digest"}
    assert "../data" in report.finding("manifest-quirk")["message"]


# Raw pieces.


@pytest.mark.parametrize(
    "endings",
    [
        (".part1of2", ".part2of2"),
        (".part01of02", ".part02of02"),
        ("-split-a", "-split-b"),
        (".part-aa", ".part-ab"),
        (".001", ".002"),
    ],
    ids=lambda endings: endings[0],
)
def test_the_command_for_raw_pieces_joins_them(blobcheck, directory, endings):
    make_directory(directory, {"m.gguf" + e: half for e, half in zip(endings, HALVES, strict=True)})
    message = blobcheck.report(directory).finding("no-digest")["message"]
    by_piece = blobcheck.report(directory / f"m.gguf{endings[1]}")
    assert by_piece.finding("no-digest")["message"] == message
    assert message in blobcheck.run(directory).stdout
    run_the_join(message)
    assert (directory / "m.gguf").read_bytes() == gguf()
    assert [f["path"] for f in blobcheck.report(directory).findings] == ["m.gguf"]


def test_a_dozen_pieces_are_joined_in_the_order_of_their_numbers(blobcheck, directory):
    step = len(gguf()) // 12 + 1
    pieces = {f"m.gguf.part{n + 1}of12": gguf()[n * step :][:step] for n in range(12)}
    report = blobcheck.report(make_directory(directory, pieces))
    run_the_join(report.finding("no-digest")["message"])
    assert (directory / "m.gguf").read_bytes() == gguf()


@pytest.mark.parametrize(
    ("here", "absent"),
    [
        ("m.gguf.part1of2", "m.gguf.part2of2"),
        ("m.gguf-split-a", "m.gguf-split-b"),
        ("m.gguf.part-ab", "m.gguf.part-aa"),
    ],
)
def test_an_absent_piece_is_missing_and_nothing_is_joined(blobcheck, directory, here, absent):
    report = blobcheck.report(make_directory(directory, {here: HALVES[0]}))
    assert paths_of(report, "missing") == [absent]
    assert ": cat " not in report.finding("no-digest")["message"]


def test_sealed_pieces_are_clean_with_a_notice_of_how_to_join_them(blobcheck, directory):
    assert blobcheck.run("seal", make_directory(directory, PIECES)).returncode == 0
    report = blobcheck.report(directory)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 2)
    assert ": cat " in report.finding("not-checked")["message"]


def test_numbered_copies_of_a_model_are_no_pieces(blobcheck, directory):
    copies = {f"a.pt.00{n}": torch_zip(n) for n in (1, 2)} | {"b.pt.100": DATA, "b.pt.200": DATA}
    assert kinds_by_path(blobcheck.report(make_directory(directory, MODEL | copies))) == UNVERIFIED


def test_a_join_that_was_cut_short_is_cured_by_joining_again(blobcheck, directory):
    report = blobcheck.report(make_directory(directory, PIECES | {"m.gguf": gguf()[:-KIB]}))
    assert "download" not in notes_of(report)
    run_the_join(report.finding("truncated")["message"])
    assert (directory / "m.gguf").read_bytes() == gguf()


@pytest.mark.parametrize("make", [os.rename, os.link, os.symlink])
def test_no_join_is_advised_over_the_only_copy_of_a_piece(blobcheck, directory, make):
    make(make_directory(directory, PIECES) / "m.gguf.part1of2", directory / "m.gguf")
    output = blobcheck.run(directory).stdout
    assert "[truncated]" in output and ": cat " not in output


# Downloads and saves that did not finish.


def test_a_file_with_aria2s_control_file_is_unstable_and_later_suspect(blobcheck, directory):
    make_directory(directory, MODEL | {"m.gguf.aria2": b"\0\1"})
    assert "aria2" in blobcheck.report(directory).finding("unstable")["message"]
    make_old(directory / "m.gguf.aria2")
    for argument in (directory, directory / "m.gguf"):
        report = blobcheck.report(argument)
        assert "resume" in report.finding("suspect")["message"]
        assert report.commands == [] and "--force" not in notes_of(report)


def test_a_listed_file_that_aria2_left_gets_a_note_only_if_it_is_wrong(blobcheck, directory):
    make_directory(directory, MODEL | {"m.gguf.aria2": b"\0\1", "SHA256SUMS": list_of(MODEL)})
    assert "aria2" not in notes_of(blobcheck.report(directory))
    os.truncate(directory / "m.gguf", 5 * KIB)
    assert "aria2" in notes_of(blobcheck.report(directory))


@pytest.mark.parametrize(
    ("name", "sibling", "is_saved_here"),
    [
        ("checkpoint-500/m.pt", "a.txt", True),
        ("global_step7/m.pt", "a.txt", True),
        ("lightning_logs/version_0/checkpoints/m.ckpt", "a.txt", True),
        ("last.ckpt", "a.txt", True),
        ("epoch=3-step=9.ckpt", "a.txt", True),
        ("m.pt", "events.out.tfevents.1.host", True),
        ("checkpoints/m.ckpt", "a.txt", False),
    ],
)
def test_only_a_training_runs_save_is_not_to_be_downloaded_again(
    blobcheck, directory, name, sibling, is_saved_here
):
    make_directory(directory, {name: torch_zip()[:-KIB], sibling: b"x"})
    for argument in (directory, directory / name):
        report = blobcheck.report(argument)
        assert ("previous checkpoint" in report.finding("truncated")["message"]) == is_saved_here
        assert ("download it again" in notes_of(report)) != is_saved_here


def test_the_advice_for_a_suspect_file_is_to_compare_it_and_never_to_seal(blobcheck, directory):
    holed = bytearray(safetensors(size=512 * KIB))
    holed[100 * KIB : 300 * KIB] = bytes(200 * KIB)
    report = blobcheck.report(make_directory(directory, MODEL | {"a.safetensors": bytes(holed)}))
    assert paths_of(report, "suspect") == ["a.safetensors"]
    assert report.commands == [["blobcheck", str(directory), "--online"]]
    assert "seal" not in blobcheck.run(directory).stdout.partition("What to do:")[2]


# Indexes and snapshots.


@pytest.mark.parametrize(
    ("data", "words"),
    [(WEB_PAGE, "web page"), (lfs_pointer(DATA), "LFS pointer"), (b"Entry not found", "is text")],
    ids=["page", "pointer", "text"],
)
def test_a_badly_downloaded_index_is_not_blamed_on_an_editor(blobcheck, directory, data, words):
    report = blobcheck.report(make_directory(directory, sharded() | {INDEX: data}))
    assert words in report.finding("manifest-invalid")["message"]
    output = blobcheck.run(directory).stdout
    assert "Download the index again" in output and "editor" not in output


@pytest.mark.parametrize("make", [make_directory, Cache])
def test_an_index_of_other_shards_than_those_beside_it_gets_a_notice(blobcheck, scratch, make):
    stale = {INDEX: index_of(["model-00001-of-00009.safetensors"])}
    report = blobcheck.report(make(scratch / "a", sharded() | stale))
    assert SHARDS[0] in report.finding("manifest-quirk")["message"]
    whole = {"consolidated.safetensors": safetensors(), "m-00001-of-00001.gguf": gguf()}
    assert not paths_of(blobcheck.report(make(scratch / "b", whole | stale)), "manifest-quirk")


def test_a_snapshot_without_weights_gets_a_notice_only_if_it_must_load(blobcheck, scratch):
    bare = Cache(scratch / "a", {"config.json": b"{}"})
    assert blobcheck.report(bare).findings == []
    report = blobcheck.report(bare, "--loadable")
    assert report.verdict == "clean" and "no weights" in report.finding("manifest-quirk")["message"]
    flax = Cache(scratch / "b", {"config.json": b"{}", "flax_model.msgpack": DATA})
    assert blobcheck.report(flax, "--loadable").findings == []


# The caches of torch, whisper and ModelScope.


@pytest.mark.parametrize("cache", ["torch/hub/checkpoints", "whisper", "modelscope/hub/org/name"])
def test_a_check_of_all_or_of_a_home_covers_the_caches_of_plain_files(blobcheck, scratch, cache):
    for home in (blobcheck.home, scratch / "copy"):
        write(home / ".cache" / cache / "m.pt", torch_zip()[:-KIB])
    for argument in ("--all", blobcheck.home, scratch / "copy"):
        assert blobcheck.report(argument, env={"OLLAMA_MODELS": None}).faults == ["truncated"]
    assert blobcheck.report("--kind", "files").faults == ["no-store"]


@pytest.mark.parametrize("variable", ["TORCH_HOME", "XDG_CACHE_HOME", "MODELSCOPE_CACHE"])
def test_a_cache_that_a_variable_names_is_covered_and_need_not_exist(blobcheck, scratch, variable):
    Cache(blobcheck.home / ".cache/huggingface/hub", MODEL)
    write(blobcheck.home / ".cache/torch/kernels/a.cubin", DATA)
    env = {"OLLAMA_MODELS": None, "HF_HOME": str(blobcheck.home / ".cache/huggingface")}
    env[variable] = str(scratch / "caches")
    assert not [f for f in blobcheck.report("--all", env=env).findings if "torch" in f["message"]]
    write(scratch / "caches/torch/m.pt", torch_zip()[:-KIB])
    assert blobcheck.report("--all", env=env).faults == ["truncated"]


def test_a_cache_in_plain_sight_stays_a_part_of_the_directory_above_it(blobcheck, directory):
    make_directory(directory, MODEL | {"torch/a.pt": torch_zip()})
    report = blobcheck.report(directory, env={"TORCH_HOME": str(directory / "torch")})
    assert kinds_by_path(report) == UNVERIFIED | {"torch/a.pt": "no-digest"}


def test_modelscopes_unfinished_files_and_aliases_raise_no_alarm(blobcheck):
    hub = blobcheck.home / ".cache/modelscope/hub/models"
    make_directory(hub, {"org/q2___5/m.gguf": gguf(), "._____temp/org/q3/m.gguf": gguf()[:KIB]})
    (hub / "org/q2.5").symlink_to(hub / "org/q2___5")
    (hub / "org/q1.5").symlink_to(hub / "org/q1___5")
    for argument in ("--all", blobcheck.home):
        report = blobcheck.report(argument, env={"OLLAMA_MODELS": None})
        assert [f["kind"] for f in report.findings] == ["no-digest"]
