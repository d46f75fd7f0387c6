"""What is particular to OCI layouts and registry storage."""

import pytest

from support.files import unpack_store, zero
from support.image_stores import CONFIG, INDEX, LAYER, MANIFEST, REF_NAME, empty_layout, write_index
from support.made_store import Dice, write

NAMED = {"annotations": {REF_NAME: "v1"}}


@pytest.fixture
def images(scratch):
    return empty_layout(scratch / "layout", Dice(0))


def layout_with(images, *layers):
    image = images.document(MANIFEST, config=images.blob(CONFIG, b"{}"), layers=layers)
    return write_index(images, images.document(INDEX, manifests=[image]) | NAMED)


def test_a_sha512_layer_under_nested_indexes_has_its_size_and_its_user(blobcheck, images):
    images.algorithms = ["sha512"]
    store = layout_with(images, images.blob(LAYER, b"a layer"))
    store.victim.write_bytes(b"a")
    finding = blobcheck.report(store.path).finding("truncated")
    assert finding["digest"] == f"sha512:{store.victim.name}"
    assert (finding["declared_size"], finding["models"]) == (7, ["v1"])


@pytest.mark.parametrize(("more", "faults"), [({}, ["missing"]), ({"urls": ["https://a/b"]}, [])])
def test_only_a_foreign_layer_may_be_absent(blobcheck, images, more, faults):
    assert blobcheck.report(layout_with(images, images.absent(LAYER) | more).path).faults == faults


def test_a_foreign_layer_that_is_here_must_be_intact(blobcheck, images):
    store = layout_with(images, images.blob(LAYER, b"a layer") | {"urls": ["https://a/b"]})
    zero(store.victim)
    assert blobcheck.report(store.path).models == {"v1": "damaged"}


def test_a_layer_in_an_unknown_algorithm_leaves_its_image_unverified(blobcheck, images):
    store = layout_with(images, images.absent(LAYER) | {"digest": "blake3:" + "a" * 64})
    report = blobcheck.report(store.path)
    assert (report.faults, report.models) == (["no-digest"], {"v1": "unverified"})


def test_a_digest_that_is_a_path_makes_its_manifest_invalid(blobcheck, images):
    store = layout_with(images, images.absent(LAYER) | {"digest": "sha256:../../../file"})
    assert blobcheck.report(store.path).faults == ["manifest-invalid"]


def test_an_index_that_names_itself_is_a_damaged_blob(blobcheck, images):
    entry = images.absent(INDEX)
    index = images.dice.json({"manifests": [entry]})
    images.store.add_file("blobs/" + entry["digest"].replace(":", "/"), index.ljust(123))
    report = blobcheck.report(write_index(images, entry).path)
    assert (report.verdict, report.blobs["damaged"]) == ("damaged", 1)


@pytest.mark.parametrize(("depth", "faults"), [(60, []), (120, ["manifest-invalid"])])
def test_indexes_that_each_name_the_next_twice_are_followed_to_a_limit(
    blobcheck, images, depth, faults
):
    entry = images.manifest()
    for _ in range(depth):
        entry = images.document(INDEX, manifests=[entry, entry])
    assert blobcheck.report(write_index(images, entry).path).faults == faults


@pytest.mark.parametrize("name", ["index.json", "oci-layout"])
def test_a_zeroed_top_file_is_reported_and_every_blob_is_still_verified(blobcheck, scratch, name):
    root = unpack_store("oci-multiarch", scratch)
    zero(root / name)
    report = blobcheck.report(root)
    assert [(f["kind"], f["path"]) for f in report.findings] == [("manifest-invalid", name)]
    assert report.blobs["verified"] == 6


def test_a_zeroed_tag_link_damages_that_tag(blobcheck, scratch):
    root = unpack_store("registry", scratch)
    zero(next(root.glob("docker/**/tags/v1/current/link")))
    assert blobcheck.report(root).finding("manifest-invalid")["models"] == ["acme/img:v1"]


def test_a_platform_in_a_directory_that_cannot_be_listed_is_not_taken_for_absent(blobcheck, images):
    store = layout_with(images, images.blob(LAYER, b"a layer"))
    zero(store.victim)
    store.victim.parent.chmod(0o111)
    report = blobcheck.report(store.path, "--model", "v1", "--no-state", unprivileged=True)
    store.victim.parent.chmod(0o755)
    assert report.models == {"v1": "damaged"}


def test_only_a_pull_through_cache_may_lack_a_layer(blobcheck, scratch):
    root = unpack_store("registry", scratch)
    next(root.glob("docker/registry/v2/blobs/sha256/4e/*/data")).unlink()
    assert blobcheck.report(root).faults == ["missing"]
    write(root / "scheduler-state.json", "{}")
    assert blobcheck.report(root).faults == []
