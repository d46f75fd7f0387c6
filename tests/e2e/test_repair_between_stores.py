"""In a run over several stores, each is a source for the others."""

import pytest

from support.files import MIB, decay, give_to, zero
from support.model_files import Cache, gguf, list_of, make_directory
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY
from test_bounds import opens_hang_in

WEIGHTS = gguf(size=MIB)


def in_ollama(path):
    return Store(path).add_model(weights=WEIGHTS).weights.path


def in_cache(path):
    return Cache(path, {"m.gguf": WEIGHTS}).blob("m.gguf")


def with_a_digest(path):
    files = {"listed.gguf": WEIGHTS}
    return make_directory(path, files | {"SHA256SUMS": list_of(files)}) / "listed.gguf"


def without_a_digest(path):
    return make_directory(path, {"bare.gguf": WEIGHTS}) / "bare.gguf"


PAIRS = [
    (in_ollama, in_cache),
    (in_ollama, with_a_digest),
    (in_ollama, without_a_digest),
    (in_cache, in_ollama),
    (with_a_digest, in_ollama),
    (with_a_digest, without_a_digest),
]


@pytest.mark.parametrize("order", ["ab", "ba"])
@pytest.mark.parametrize(("damaged", "intact"), PAIRS)
def test_a_file_is_repaired_from_another_store(blobcheck, scratch, damaged, intact, order):
    path = damaged(scratch / "a")
    intact(scratch / "b")
    decay(path, MIB)
    blobcheck.report("repair", *(scratch / name for name in order), "--offline")
    assert path.read_bytes() == WEIGHTS


@pytest.mark.parametrize(("damaged", "intact"), PAIRS)
def test_the_advice_after_a_check_of_both_repairs_it(blobcheck, scratch, damaged, intact):
    path = damaged(scratch / "all/a")
    intact(scratch / "all/b")
    decay(path, MIB)
    stores = blobcheck.report(scratch / "all/a", scratch / "all/b").json["stores"]
    (step,) = stores[0]["advice"]
    blobcheck.run(*step["command"][1:], "--offline")
    assert path.read_bytes() == WEIGHTS


def test_of_a_directory_above_stores_only_the_likely_file_is_read_again(blobcheck, scratch):
    path = in_ollama(scratch / "all/a")
    others = {f"{i}.gguf": gguf(i + 1, size=MIB) for i in range(8)} | {"z.gguf": WEIGHTS}
    Cache(scratch / "all/b", others)
    zero(path)
    report = blobcheck.report("repair", scratch / "all", "--offline")
    (store,) = [store for store in report.json["stores"] if store["kind"] == "ollama"]
    assert report.verdict == "clean" and store["bytes_read"] < 6 * len(WEIGHTS)


def test_a_copy_that_is_damaged_too_is_not_used(blobcheck, scratch):
    paths = [in_ollama(scratch / "a"), in_cache(scratch / "b")]
    for place, path in enumerate(paths):
        decay(path, MIB + place)
    before = [path.read_bytes() for path in paths]
    report = blobcheck.report("repair", scratch / "a", scratch / "b", "--offline")
    assert report.verdict == "damaged" and [path.read_bytes() for path in paths] == before


@needs_root
def test_root_does_not_copy_a_private_file_into_another_users_store(blobcheck, scratch):
    path = in_ollama(scratch / "a")
    zero(path)
    give_to(NOBODY, scratch / "a")
    without_a_digest(scratch / "b").chmod(0o600)
    blobcheck.report("repair", scratch / "a", scratch / "b", "--offline")
    assert not any(path.read_bytes())


@needs_root
def test_a_store_that_hangs_does_not_keep_another_from_its_origin(blobcheck, scratch, registry):
    model = registry.publish(Store(scratch / "a").add_model(host=registry.host, weights=WEIGHTS))
    zero(model.weights.path)
    with opens_hang_in(in_ollama(scratch / "b").parent):
        blobcheck.run("repair", scratch / "a", scratch / "b", "--insecure", "--deadline", "5s")
    assert model.weights.path.read_bytes() == WEIGHTS
