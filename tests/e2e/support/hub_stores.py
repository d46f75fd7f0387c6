"""Generates valid Hugging Face caches and --local-dir directories."""

import os

from support.made_store import MadeStore, hex_of

REPOS = [
    "models--acme--tiny",
    "models--solo",
    "datasets--a.b--c_d",
    "spaces--x--y",
    "kernels--k--z",
]
FILES = ["model.safetensors", ".gitattributes", "a b.json", "-rf", "sub/dir/é.txt", "blobs/x.bin"]


def tree_entry(dice, data):
    if data and dice.maybe():
        large = {"lfs_sha256": hex_of(data), "lfs_size": len(data), "xet_hash": dice.hex()}
        return {"size": len(data), "blob_id": dice.hex(40)} | large
    return {"size": len(data), "blob_id": hex_of(data, "git")}


def etag_of(entry):
    return entry.get("lfs_sha256", entry["blob_id"])


def revision(dice, contents):
    """Gives the files, each with its bytes and its entry, and the tree that lists them."""
    names = dice.sample(FILES, len(contents))
    files = {n: (data, tree_entry(dice, data)) for n, data in zip(names, contents, strict=True)}
    listed = {name: entry for name, (_, entry) in files.items()}
    listed["never-fetched.bin"] = tree_entry(dice, dice.content())
    return files, dice.json({"format_version": 1, "files": listed})


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink():
        path.symlink_to(os.path.relpath(target, path.parent))


def add_linked(store, repo, path, data, entry, is_shared):
    blob = store.path / repo / "blobs" / etag_of(entry)
    if is_shared and "xet_hash" in entry:
        xet = hex_of(b"xet" + data)
        store.add_file("blobs/.huggingface-shared-blobs", "1\n")
        store.add_file(f"blobs/{xet[:2]}/{xet}.refs")
        link(blob, store.add_blob(f"blobs/{xet[:2]}/{xet}", data))
    else:
        store.add_blob(blob, data)
    link(store.path / path, blob)
    store.add_file(f".locks/{repo}/{blob.name}.lock", "")


def cache(path, dice, *, has_links=True, is_shared=False):
    store = MadeStore(path, "huggingface")
    store.add_file("CACHEDIR.TAG")
    common = dice.content()
    for repo in dice.sample(REPOS, dice.randint(1, 2)):
        for ref in dice.sample(["main", "refs/pr/1"], dice.randint(1, 2)):
            commit = dice.hex(40)
            files, tree = revision(dice, [common, *dice.contents()[-4:]])
            store.add_file(f"{repo}/refs/{ref}", commit)
            store.add_file(f"{repo}/.no_exist/{commit}/adapter_config.json", "")
            if not has_links or dice.maybe():
                store.add_file(f"{repo}/trees/{commit}.json", tree)
            for name, (data, entry) in files.items():
                place = f"{repo}/snapshots/{commit}/{name}"
                if has_links:
                    add_linked(store, repo, place, data, entry, is_shared)
                else:
                    store.add_blob(place, data)
        if dice.maybe():
            store.add_file(f"{repo}/blobs/{dice.hex()}.incomplete")
    return store


def shared_cache(path, dice):
    return cache(path, dice, is_shared=True)


def cache_without_links(path, dice):
    return cache(path, dice, has_links=False)


def local_dir(path, dice):
    store, commit = MadeStore(path, "huggingface"), dice.hex(40)
    files, tree = revision(dice, dice.contents())
    if dice.maybe():
        store.add_file(f".cache/huggingface/trees/{commit}.json", tree)
    for name, (data, entry) in files.items():
        store.add_blob(name, data)
        record = f".cache/huggingface/download/{name}"
        store.add_file(f"{record}.metadata", f"{commit}\n{etag_of(entry)}\n1700000000.5\n")
        store.add_file(f"{record}.lock", "")
    return store
