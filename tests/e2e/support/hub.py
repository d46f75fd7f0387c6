"""As much of a Hugging Face hub, on loopback, as `hf download` and a repair need."""

import json
from urllib.parse import unquote

from support.files import KIB, MIB, random_bytes
from support.made_store import hex_of
from support.registry import Server

REPO = "acme/tiny"
COMMIT = "c0" * 20
WEIGHTS = "sub dir/model.safetensors"
FILES = {WEIGHTS: random_bytes(2 * MIB), "config.json": b'{"layers": 2}'}


def is_large(data):
    return len(data) > KIB


def listing(files):
    for name, data in files.items():
        entry = {"type": "file", "path": name, "size": len(data), "oid": hex_of(data, "git")}
        if is_large(data):
            entry["oid"] = hex_of(b"its pointer", "git")
            entry["lfs"] = {"oid": hex_of(data), "size": len(data), "pointerSize": 130}
        yield entry


class Hub(Server):
    """Serves one revision of one model. With `storage`, it redirects downloads there."""

    def __init__(self, storage=None, files=FILES):
        super().__init__(self.serve)
        self.files = files
        self.tells_digests = True
        self.storage = storage

    def serve(self, request):
        route = unquote(request.route)
        name = route.removeprefix(f"/{REPO}/resolve/{COMMIT}/")
        if route.startswith(f"/api/models/{REPO}/tree/"):
            request.reply(200, json.dumps(list(listing(self.files))).encode())
        elif route.startswith(f"/api/models/{REPO}"):
            request.reply(200, json.dumps({"id": REPO, "sha": COMMIT}).encode())
        elif name not in self.files:
            request.reply(404)
        else:
            self.serve_file(request, self.files[name])

    def serve_file(self, request, data):
        etag = hex_of(data, "sha256" if is_large(data) else "git") if self.tells_digests else "1-a"
        if request.command == "HEAD":
            request.reply(200, data, {"X-Repo-Commit": COMMIT, "ETag": f'"{etag}"'})
        elif self.storage:
            place = self.storage.url + request.route
            request.reply(302, headers={"Location": place, "X-Linked-Etag": f'"{etag}"'})
        else:
            request.reply_with_range(data)
