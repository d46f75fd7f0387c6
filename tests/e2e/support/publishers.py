"""Hugging Face and Civitai on loopback, with the storage hosts that they redirect to.

A file's content is bytes, or the Path of a file that is served from the disk.
"""

import hashlib
import io
import json
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from support.files import KIB, MIB
from support.made_store import hex_of
from support.registry import Server

REPO = "acme/tiny"


class Content:
    def __init__(self, source):
        self.source = source
        self.size = source.stat().st_size if isinstance(source, Path) else len(source)
        self.sha256 = self.sha256_of(0, self.size)
        self.is_large = self.size > KIB

    def chunks(self, start, length):
        source = self.source
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            file.seek(start)
            while chunk := file.read(min(length, MIB // 4)):
                length -= len(chunk)
                yield chunk

    def read(self, start, length):
        return b"".join(self.chunks(start, length))

    def sha256_of(self, start, length):
        digest = hashlib.sha256()
        for chunk in self.chunks(start, length):
            digest.update(chunk)
        return digest.hexdigest()

    @property
    def git_id(self):
        pointer = f"oid sha256:{self.sha256}\nsize {self.size}\n".encode()
        return hex_of(pointer if self.is_large else self.read(0, self.size), "git")

    def send(self, request, headers=None, honours_range=True):
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
        status, first, end, headers = 200, 0, self.size, dict(headers or {})
        if asked and honours_range:
            status, first, end = 206, int(asked[1]), min(int(asked[2] or end) + 1, end)
            headers["Content-Range"] = f"bytes {first}-{end - 1}/{self.size}"
            if first >= self.size:
                request.reply(416, headers={"Content-Range": f"bytes */{self.size}"})
                return
        request.reply(status, headers=headers | {"Content-Length": end - first})
        if request.command == "GET":
            for chunk in self.chunks(first, end - first):
                request.server.bytes_sent += len(chunk)
                request.wfile.write(chunk)


class Site(Server):
    @property
    def paths(self):
        return [seen.path for seen in self.requests]

    @property
    def tokens(self):
        """Those that it was shown."""
        fields = (seen.headers["Authorization"] for seen in self.requests)
        return {field.removeprefix("Bearer ") for field in fields if field}


class Storage(Site):
    """A CDN, under another host name. `bytes_sent` counts what it served."""

    def __init__(self):
        super().__init__(self.serve)
        self.host = f"localhost:{self.server_port}"
        self.url = f"http://{self.host}"
        self.contents = {}
        self.honours_range = True

    def place(self, content):
        self.contents[f"/{content.sha256}"] = content
        return f"{self.url}/{content.sha256}?signature=secret"

    def serve(self, request):
        # As on the real one, the ETag looks like the SHA-256 and is not.
        etag = {"ETag": f'"{hex_of(request.route.encode())}"'}
        self.contents[request.route].send(request, etag, self.honours_range)


class Publisher(Site):
    """Entering it starts its `cdn` too. A test may replace `answer`, which starts as `serve`."""

    variable = ""

    def __init__(self):
        super().__init__(self.serve)
        self.cdn = Storage()
        self.env = {self.variable: self.url}
        self.token = "good-token"
        self.rate_limited = 0  # So many of the next requests get a 429, for one second each.

    def __enter__(self):
        self.cdn.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.cdn.__exit__()
        super().__exit__()

    def has_token(self, request):
        return request.headers["Authorization"] == f"Bearer {self.token}"

    def serve(self, request):
        if self.rate_limited:
            self.rate_limited -= 1
            request.reply(429, headers={"RateLimit": '"api";r=0;t=1'})
        else:
            self.route(request)

    def route(self, request):
        raise NotImplementedError


def reply_with_json(request, value, headers=None):
    headers = {"Content-Type": "application/json"} | (headers or {})
    request.reply(200, json.dumps(value).encode(), headers)


def refuse(request, status, code):
    request.reply(status, headers={"X-Error-Code": code})


class HuggingFace(Publisher):
    """Repos with histories. A file of more than 1 KiB is a large one, which `cdn` serves."""

    variable = "HF_ENDPOINT"
    ROUTE = re.compile(
        r"/(?:api/(?:models/)?)?(?P<repo>(?:datasets/|spaces/)?[^/]+/[^/]+)"
        r"(?:/(?P<verb>[^/]+)/(?P<revision>[^/]+)(?:/(?P<path>.*))?)?"
    )

    def __init__(self):
        super().__init__()
        self.commits = {}  # For each repo, oldest first: the files of each commit.
        self.branches = {}
        self.renamed = {}  # From the old name to the new.
        self.gated = set()  # These two want `token`.
        self.private = set()
        self.page_size = 50
        self.lists_digests = True  # If not, only the tree has them.

    def commit(self, files, repo=REPO, branch="main"):
        """Makes `files` the whole of the branch, and gives the commit."""
        history = self.commits.setdefault(repo, {})
        commit = hashlib.sha1(f"{repo} {len(history)}".encode()).hexdigest()
        history[commit] = {path: Content(source) for path, source in files.items()}
        self.branches[repo, branch] = commit
        return commit

    def route(self, request):
        asked = self.ROUTE.fullmatch(request.route)
        repo = asked["repo"] if asked else ""
        if repo in self.renamed:
            place = request.path.replace(repo, self.renamed[repo], 1)
            request.reply(307, headers={"Location": place})
            return
        if repo not in self.commits or (repo in self.private and not self.has_token(request)):
            refuse(request, 404 if self.has_token(request) else 401, "RepoNotFound")
            return
        revision = unquote(asked["revision"] or "main")
        commit = self.branches.get((repo, revision), revision)
        verb = asked["verb"] or "revision"
        is_shut_out = repo in self.gated and not self.has_token(request)
        if commit not in self.commits[repo]:
            refuse(request, 404, "RevisionNotFound")
        elif is_shut_out and verb in ("resolve", "commits"):
            refuse(request, 401, "GatedRepo")
        elif verb == "resolve":
            self.resolve(request, commit, self.commits[repo][commit].get(unquote(asked["path"])))
        elif verb == "commits":
            self.reply_with_page(request, self.history(repo, commit))
        elif verb == "tree":
            self.reply_with_page(request, self.tree(repo, commit, is_shut_out))
        else:
            siblings = [
                self.sibling(e) for e in self.tree(repo, commit, is_shut_out) if "size" in e
            ]
            about = {"id": repo, "sha": commit, "gated": repo in self.gated and "manual"}
            reply_with_json(request, about | {"siblings": siblings})

    def history(self, repo, commit):
        commits = list(self.commits[repo])
        rest = {"title": "Upload", "message": "", "authors": [], "date": "2026-01-01T00:00:00.000Z"}
        return [{"id": name} | rest for name in commits[commits.index(commit) :: -1]]

    def tree(self, repo, commit, hides_digests):
        files = self.commits[repo][commit]
        directories = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [{"type": "directory", "path": path, "oid": "d" * 40} for path in directories]
        for path, file in files.items():
            entries.append({"type": "file", "path": path, "size": file.size, "oid": file.git_id})
            if file.is_large:
                digest = "*" * 64 if hides_digests else file.sha256
                entries[-1]["lfs"] = {"oid": digest, "size": file.size, "pointerSize": 130}
        return entries

    def sibling(self, entry):
        sibling = {"rfilename": entry["path"]}
        if self.lists_digests:
            sibling |= {"size": entry["size"], "blobId": entry["oid"]}
            if large := entry.get("lfs"):
                sibling["lfs"] = {"sha256": large["oid"], "size": large["size"], "pointerSize": 130}
        return sibling

    def reply_with_page(self, request, entries):
        start = int(parse_qs(urlsplit(request.path).query).get("cursor", ["0"])[0])
        end = start + self.page_size
        link = f'<{self.url}{request.route}?recursive=true&cursor={end}>; rel="next"'
        reply_with_json(request, entries[start:end], {"Link": link if entries[end:] else None})

    def resolve(self, request, commit, file):
        headers = {"X-Repo-Commit": commit}
        if file is None:
            request.reply(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        elif file.is_large:
            headers |= {"X-Linked-Etag": f'"{file.sha256}"', "X-Linked-Size": file.size}
            request.reply(302, headers=headers | {"Location": self.cdn.place(file)})
        else:
            file.send(request, headers | {"ETag": f'"{file.git_id}"'})


class Civitai(Publisher):
    variable = "BLOBCHECK_CIVITAI_ENDPOINT"

    def __init__(self):
        super().__init__()
        self.versions = {}
        self.contents = {}
        self.refusal = None  # The status of every download. `token` lifts a 401.

    def publish(self, files, version=7):
        """Gives the version's body, which is also what Civitai Helper writes to a sidecar."""
        entries = []
        for number, (name, source) in enumerate(files.items(), 100 * version):
            file = self.contents[str(version), str(number)] = Content(source)
            hashes = {"SHA256": file.sha256, "AutoV2": file.sha256[:10]}
            hashes["AutoV1"] = file.sha256_of(MIB, 64 * KIB)[:8]
            if name.endswith(".safetensors"):
                start = min(8 + int.from_bytes(file.read(0, 8), "little"), file.size)
                hashes["AutoV3"] = file.sha256_of(start, file.size)[:12]
            entries.append(
                {
                    "id": number,
                    "name": name,
                    "sizeKB": file.size / KIB,
                    "hashes": {kind: digits.upper() for kind, digits in hashes.items()},
                    # Nothing listens there: a client must make the address itself.
                    "downloadUrl": f"http://127.0.0.1:9/api/download/models/{version}",
                }
            )
        self.versions[str(version)] = {"id": version, "modelId": 3, "files": entries}
        return self.versions[str(version)]

    def route(self, request):
        parent, _, last = request.route.rpartition("/")
        if parent == "/api/download/models":
            self.download(request, last)
            return
        for number, version in self.versions.items():
            hashes = [digits for file in version["files"] for digits in file["hashes"].values()]
            names = {"/api/v1/model-versions": [number], "/api/v1/model-versions/by-hash": hashes}
            if last.upper() in names.get(parent, []):
                reply_with_json(request, version)
                return
        request.reply(404, b'{"error": "Model not found"}')

    def download(self, request, version):
        (number,) = parse_qs(urlsplit(request.path).query).get("fileId", [""])
        if (version, number) not in self.contents:
            request.reply(404)
        elif self.refusal and not (self.refusal == 401 and self.has_token(request)):
            request.reply(self.refusal)
        else:
            request.reply(307, headers={"Location": self.cdn.place(self.contents[version, number])})
