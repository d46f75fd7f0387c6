"""A seeded generator of valid stores for every kind and layout that blobcheck knows."""

from support import hub_stores, image_stores, model_files
from support.made_store import Dice, MadeStore, hex_of


def spell(form, digits):
    return form.format(hex=digits, a=digits[:2], b=digits[2:4], tail=digits[2:], rest=digits[4:])


def known_by_paths(kind, blobs, others=(), algorithm="sha256", **traits):
    """Each of `others` gets bytes that do not match its name, if that looks like a digest."""

    def generate(path, dice):
        store = MadeStore(path, kind, **traits)
        for form in blobs:
            for data in dice.contents() if form == blobs[0] else [dice.content()]:
                store.add_blob(spell(form, hex_of(data, algorithm)), data)
        for form in others:
            store.add_file(spell(form, dice.hex()))
        return store

    return generate


CONTENT = "io.containerd.content.v1.content"
GENERIC = ["{hex}", "x/sha256-{hex}", "sha256:{hex}", "y/sha256/{hex}", "{a}/{hex}", "{a}/{tail}"]


def sealed_directory(path, dice):
    store = MadeStore(path, "files")
    names = ["m.onnx", "a b/é.txt", "-rf", "deep/er/x.bin", "vae.safetensors", "m.gguf"]
    files = dict(zip(names, dice.contents(), strict=False))
    for name, data in files.items():
        store.add_blob(name, data)
    store.add_file("SHA256SUMS", model_files.list_of(files))
    return store


GENERATORS = {
    "ollama": image_stores.ollama_store,
    "hf-cache": hub_stores.cache,
    "hf-shared": hub_stores.shared_cache,
    "hf-no-links": hub_stores.cache_without_links,
    "hf-local-dir": hub_stores.local_dir,
    "files": sealed_directory,
    "oci": image_stores.oci_layout,
    "registry": image_stores.registry_storage,
    "git-lfs": known_by_paths(
        "git-lfs", ["lfs/objects/{a}/{b}/{hex}"], ["lfs/bad/{hex}", "lfs/tmp/{hex}"]
    ),
    "npm": known_by_paths(
        "npm",
        ["_cacache/content-v2/sha512/{a}/{b}/{rest}"],
        ["_cacache/index-v5/{a}/{b}/{rest}"],
        "sha512",
    ),
    "bazel": known_by_paths("bazel", ["cas/{a}/{hex}"], ["ac/{a}/{hex}", "blake3/cas/{a}/{hex}"]),
    "restic": known_by_paths(
        "restic",
        ["data/{a}/{hex}", "index/{hex}", "snapshots/{hex}", "keys/{hex}"],
        ["config"],
        is_frozen=True,
    ),
    "containerd": known_by_paths(
        "containerd",
        [CONTENT + "/blobs/sha256/{hex}"],
        [CONTENT + "/ingest/{hex}/data"],
        is_frozen=True,
    ),
    "docker-model-runner": image_stores.model_runner_store,
    "ramalama": known_by_paths(
        "ramalama",
        ["store/ollama/library/tiny/blobs/sha256-{hex}"],
        ["store/ollama/library/tiny/refs/latest.json"],
        is_frozen=True,
    ),
    "guessed": known_by_paths("generic", GENERIC, ["README"], is_frozen=True),
    "generic": known_by_paths("generic", GENERIC, ["README"], options=("--kind", "generic")),
}


def generate(layout, path, seed=0):
    return GENERATORS[layout](path, Dice(f"{layout} {seed}"))
