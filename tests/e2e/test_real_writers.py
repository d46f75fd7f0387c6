"""What real programs write raises no alarm, has the size that we compute, and is caught if cut."""

import random
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import real_writers as writers
from support.files import GIB, KIB, random_bytes, unpack_store, write_at
from support.made_store import write

GGUF_PADDING = 31
# Every type that llama.cpp still has.
TENSOR_TYPES = {0, 1, 2, 3, *range(6, 31), 34, 35, 39, 40, 41}
# Nothing makes Q8_1, Q8_K, I8, I16, I32, I64 or F64. llama-gguf-split copies them, and would
# refuse a file in which they had another size.
COPIED_TYPES = [(9, 288), (15, 292), (24, 256), (25, 512), (26, 1024), (27, 2048), (28, 2048)]
# These spend seconds on tables before they begin, so they share runs.
SLOW = {"IQ1_S", "IQ1_M", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ2_M"}


def findings_by_path(report):
    faults = [finding for finding in report.findings if finding["severity"] != "notice"]
    assert len(faults) == len({finding["path"] for finding in faults})
    return {finding["path"]: finding for finding in faults}


def assert_no_alarm(blobcheck, directory):
    report = blobcheck.report(directory)
    assert (report.store["kind"], report.verdict) == ("files", "incomplete")
    found = {path: (f["kind"], f["size"]) for path, f in findings_by_path(report).items()}
    assert found == {path.name: ("no-digest", path.stat().st_size) for path in directory.iterdir()}


def findings_for_cuts(blobcheck, cuts):
    """Each cut is a file and a length, and must be found truncated."""
    directory = blobcheck.scratch / "cuts"
    directory.mkdir()
    names = [f"{path.stem}.{length}{path.suffix}" for path, length in cuts]
    for name, (path, length) in zip(names, cuts, strict=True):
        with path.open("rb") as whole:
            (directory / name).write_bytes(whole.read(length))
    found = findings_by_path(blobcheck.report(directory))
    assert {name: f["kind"] for name, f in found.items()} == dict.fromkeys(names, "truncated")
    return [found[name] for name in names]


def assert_cuts_are_caught(blobcheck, files, padding=0):
    """The shortest cut that takes more than padding must also give the real size."""
    noise = random.Random(0)
    sizes = [path.stat().st_size for path in files]
    cuts = [(path, size - padding - 1) for path, size in zip(files, sizes, strict=True)]
    for path, longest in list(cuts):
        cuts += [(path, length) for length in (12, *noise.sample(range(13, longest), 6))]
    findings = findings_for_cuts(blobcheck, cuts)
    assert [finding.get("declared_size") for finding in findings[: len(files)]] == sizes


@pytest.fixture(scope="module")
def quantized(public_directory):
    """A directory with a file for each quantization."""
    directory = public_directory / "quantized"
    directory.mkdir()
    source = writers.write_llama(public_directory / "source.gguf")
    importance = writers.write_importance_matrix(public_directory / "importance")
    runs = [
        ("IQ1", "IQ1_S", ["attn_q=iq1_m", "blk=iq1_s"]),
        ("IQ2", "IQ2_M", ["attn_k=iq2_xxs", "attn_q=iq2_xs", "blk=iq2_s"]),
        ("NVFP4", "Q8_0", ["blk=nvfp4"]),
        *((name, name, []) for name in writers.quantizations() if name not in SLOW),
    ]

    def quantize(name, quantization, overrides):
        options = [word for override in overrides for word in ("--tensor-type", override)]
        target = directory / f"{name}.gguf"
        writers.quantize(
            source, target, quantization, "--imatrix", importance, *options or ["--pure"]
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda run: quantize(*run), runs))
    with_vectors = writers.write_llama(public_directory / "vectors.gguf", COPIED_TYPES)
    (copy,) = writers.split(with_vectors, public_directory / "copied")
    copy.rename(directory / "copied.gguf")
    return directory


@pytest.fixture
def small_model(scratch):
    """It has a tokenizer, and tensors of several shapes."""
    blobs = (unpack_store("ollama", scratch) / "blobs").iterdir()
    return max(blobs, key=lambda path: path.stat().st_size)


def test_no_tensor_type_that_llama_cpp_writes_raises_an_alarm(blobcheck, quantized):
    assert set().union(*map(writers.tensor_types, quantized.iterdir())) == TENSOR_TYPES
    assert_no_alarm(blobcheck, quantized)


def test_a_nan_in_the_last_scale_of_each_common_type_is_suspect(blobcheck, scratch, quantized):
    # The bytes of a row, and how far before its end the last scale begins.
    rows = {"Q4_0": (144, 18), "Q4_1": (160, 18), "Q5_0": (176, 22), "Q5_1": (192, 22)}
    rows |= {"Q8_0": (272, 34), "Q2_K": (84, 2), "Q3_K_M": (110, 2), "Q4_K_M": (144, 142)}
    rows |= {"Q5_K_M": (176, 174), "Q6_K": (210, 2), "IQ4_NL": (144, 18), "IQ4_XS": (136, 136)}
    directory = scratch / "weights"
    for name, (row, back) in rows.items():
        data = (quantized / f"{name}.gguf").read_bytes()
        end = len(data) - (-row * writers.ROWS % 32)
        write_at(write(directory / f"{name}.gguf", data), end - back, b"\xff\x7f")
    found = findings_by_path(blobcheck.report(directory))
    assert {f["kind"] for f in found.values()} == {"suspect"}
    assert all(f["tensors"] == writers.MATRICES[-1:] for f in found.values())


def test_a_cut_of_any_quantization_is_caught_and_gives_the_real_size(blobcheck, quantized):
    assert_cuts_are_caught(blobcheck, sorted(quantized.iterdir()), GGUF_PADDING)


def test_every_cut_of_one_quantized_file_is_caught(blobcheck, quantized):
    path = quantized / "Q1_0.gguf"
    size = path.stat().st_size
    lengths = [*range(KIB), *range(KIB, size - GGUF_PADDING, 61)]
    findings_for_cuts(blobcheck, [(path, length) for length in lengths])


@pytest.mark.parametrize("options", [[], ["--no-tensor-first-split"]])
def test_a_split_model_raises_no_alarm_until_a_part_is_cut_or_removed(
    blobcheck, scratch, small_model, options
):
    model = writers.quantize(small_model, scratch / "q4.gguf", "Q4_K_M", "--allow-requantize")
    parts = writers.split(model, scratch / "parts", "--split-max-tensors", "4", *options)
    assert len(parts) >= 3
    assert_no_alarm(blobcheck, scratch / "parts")
    assert_cuts_are_caught(blobcheck, [model, *parts[len(options) :]], GGUF_PADDING)

    for part in (parts[0], parts[-1]):
        aside = part.rename(scratch / "aside")
        report = blobcheck.report(scratch / "parts")
        assert (report.verdict, report.finding("missing")["path"]) == ("damaged", part.name)
        aside.rename(part)


def test_an_alignment_that_llama_cpp_copies_and_does_not_keep_raises_no_alarm(blobcheck, scratch):
    directory = scratch / "weights"
    directory.mkdir()
    for alignment in (8, 64, 1024):
        source = writers.write_llama(directory / f"{alignment}.gguf", alignment=alignment)
        for name in ("F32", "Q8_0"):
            writers.quantize(source, directory / f"{alignment}-{name}.gguf", name)
    assert_no_alarm(blobcheck, directory)


def test_what_the_safetensors_package_writes_raises_no_alarm_until_it_is_cut(blobcheck, scratch):
    dtypes = {
        1: ["bool", "uint8", "int8", "float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"],
        2: ["uint16", "int16", "float16", "bfloat16"],
        4: ["uint32", "int32", "float32"],
        8: ["uint64", "int64", "float64", "complex64"],
    }
    typed = {name: (name, [3, 5], 15 * size) for size, names in dtypes.items() for name in names}
    typed["packed"] = ("float4_e2m1fn_x2", [3, 5], 15)
    odd = {
        'é "\\\n': ("float32", [], 4),
        "empty": ("float16", [0, 9], 0),
        **{f"layers.{n}.weight": ("uint8", [n], n) for n in range(300)},
    }
    directory = scratch / "weights"
    directory.mkdir()
    files = [
        writers.save_safetensors(directory / "typed.safetensors", typed, {"format": "pt"}),
        writers.save_safetensors(directory / "odd.safetensors", odd, {"picture": '"é' * 100_000}),
    ]
    writers.save_safetensors(directory / "none.safetensors", {})
    assert_no_alarm(blobcheck, directory)
    assert_cuts_are_caught(blobcheck, files)


def write_zip(path, compression=zipfile.ZIP_STORED, comment=b"", members=3, offset=0):
    """With an `offset`, all but the first member lie beyond a hole."""
    with path.open("wb") as file, zipfile.ZipFile(file, "w", compression) as archive:
        archive.comment = comment
        archive.writestr("archive/data.pkl", random_bytes(9 * KIB))
        archive.start_dir += offset
        for number in range(members):
            archive.writestr(f"archive/data/{number}", b"w")
    return path


def test_what_zipfile_writes_raises_no_alarm_until_it_is_cut(blobcheck, scratch, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 10)  # With more members it writes ZIP64.
    directory = scratch / "weights"
    directory.mkdir()
    files = [
        write_zip(directory / "stored.pt"),
        write_zip(directory / "deflated.ckpt", zipfile.ZIP_DEFLATED),
        write_zip(directory / "comment.pth", comment=b"c" * 65535),
        write_zip(directory / "pytorch_model.bin", members=10),
    ]
    assert b"PK\6\6" in files[-1].read_bytes()[-100:], "not ZIP64"
    assert_no_alarm(blobcheck, directory)
    losses = (1, 22, 23, 42, 98, 99, 5 * KIB)  # In and around each of the end records.
    findings_for_cuts(blobcheck, [(p, p.stat().st_size - n) for p in files for n in losses])


def test_a_zip_of_over_4_gib_raises_no_alarm_until_it_is_cut(blobcheck, scratch):
    directory = scratch / "weights"
    directory.mkdir()
    path = write_zip(directory / "large.pt", offset=5 * GIB)
    assert zipfile.ZipFile(path).testzip() is None
    assert_no_alarm(blobcheck, directory)
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size - 1)
    assert blobcheck.report(directory).faults == ["truncated"]
