"""Generates valid stores of manifests and layers: OCI layouts, registry storage and Ollama's."""

from support.made_store import MadeStore, hex_of

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
CONFIG = "application/vnd.oci.image.config.v1+json"
LAYER = "application/vnd.oci.image.layer.v1.tar"
REF_NAME = "org.opencontainers.image.ref.name"
REGISTRY_TOP = "docker/registry/v2"


class Images:
    """Writes blobs where `form` says, and gives their descriptors."""

    def __init__(self, store, dice, form, algorithms=("sha256",)):
        self.store, self.dice, self.form, self.algorithms = store, dice, form, algorithms

    def blob(self, media_type, data):
        algorithm = self.dice.choice(self.algorithms)
        digits = hex_of(data, algorithm)
        name = self.form.format(algorithm=algorithm, hex=digits)
        self.store.add_blob(name, data, media_type in (INDEX, MANIFEST))
        return {"mediaType": media_type, "digest": f"{algorithm}:{digits}", "size": len(data)}

    def absent(self, media_type):
        return {"mediaType": media_type, "digest": f"sha256:{self.dice.hex()}", "size": 123}

    def document(self, media_type, **fields):
        document = {"schemaVersion": 2, "mediaType": media_type} | fields
        return self.blob(media_type, self.dice.json(document))

    def manifest(self):
        layers = [self.blob(LAYER, data) for data in self.dice.contents()]
        if self.dice.maybe():
            layers.append(self.absent(LAYER) | {"urls": ["https://example.org/layer"]})
        subject = {"subject": self.absent(MANIFEST)} if self.dice.maybe() else {}
        config = self.blob(CONFIG, self.dice.json({"id": self.dice.hex()}))
        return self.document(MANIFEST, config=config, layers=layers, **subject)

    def image(self, depth=2):
        """A manifest, or nested indexes that each lack a platform."""
        if depth == 0 or self.dice.maybe():
            return self.manifest()
        children = [self.image(depth - 1), self.absent(MANIFEST)]
        for child, cpu in zip(children, ("amd64", "s390x"), strict=True):
            child["platform"] = {"os": "linux", "architecture": cpu}
        return self.document(INDEX, manifests=children)


def empty_layout(path, dice, algorithms=("sha256",)):
    store = MadeStore(path, "oci")
    store.add_file("oci-layout", '{"imageLayoutVersion": "1.0.0"}')
    return Images(store, dice, "blobs/{algorithm}/{hex}", algorithms)


def write_index(images, *entries):
    index = {"schemaVersion": 2, "manifests": entries}
    images.store.add_file("index.json", images.dice.json(index))
    return images.store


def oci_layout(path, dice):
    images = empty_layout(path, dice, ("sha256", "sha512"))
    names = [{REF_NAME: f"v{i}"} if dice.maybe() else {} for i in dice.some(2)]
    return write_index(images, *(images.image() | {"annotations": name} for name in names))


def registry_storage(path, dice):
    store = MadeStore(path, "registry")
    images = Images(store, dice, REGISTRY_TOP + "/blobs/{algorithm}/{hex:.2}/{hex}/data")
    for name in dice.sample(["img", "acme/img", "a/tags/blobs"], dice.randint(1, 2)):
        repository = f"{REGISTRY_TOP}/repositories/{name}"
        before = set(store.blobs)
        top = images.image()["digest"]
        for blob in set(store.blobs) - before:
            directory = "_manifests/revisions" if blob in store.manifests else "_layers"
            digits = blob.parent.name
            store.add_file(f"{repository}/{directory}/sha256/{digits}/link", f"sha256:{digits}")
        for tag in dice.sample(["latest", "_v1", "link"], dice.randint(0, 2)):
            for directory in ("current", f"index/{top.replace(':', '/')}"):
                store.add_file(f"{repository}/_manifests/tags/{tag}/{directory}/link", top)
        if dice.maybe():
            store.add_file(f"{repository}/_uploads/{dice.hex(32)}/data")
    return store


def ollama_store(path, dice):
    store = MadeStore(path, "ollama")
    images = Images(store, dice, "blobs/{algorithm}-{hex}")
    for i in dice.some(2):
        layers = [images.blob("application/vnd.ollama.image.model", d) for d in dice.contents()]
        config = images.blob(CONFIG, dice.json({"model_family": dice.hex(8)}))
        manifest = dice.json({"schemaVersion": 2, "config": config, "layers": layers})
        if dice.maybe():
            store.add_file(f"manifests/127.0.0.1:1/test/m{i}/latest", manifest)
        else:
            blob = store.add_blob(f"blobs/sha256-{hex_of(manifest)}", manifest, is_manifest=True)
            tag = path / f"manifests-v2/127.0.0.1%3A1/test/m{i}/latest"
            tag.parent.mkdir(parents=True)
            tag.symlink_to(f"../../../../blobs/{blob.name}")
    if dice.maybe():
        store.add_blob(f"blobs/sha256-{hex_of(b'orphan')}", b"orphan")
        store.add_file(f"blobs/sha256-{dice.hex()}-partial")
    return store


def model_runner_store(path, dice):
    store = MadeStore(path, "docker-model-runner")

    def add(data, kind):
        store.add_blob(f"blobs/sha256/{hex_of(data)}", data)
        media_type = f"application/vnd.docker.ai.{kind}"
        return {"mediaType": media_type, "digest": f"sha256:{hex_of(data)}", "size": len(data)}

    models = []
    for number in dice.some():
        config = add(dice.content(), "model.config.v0.1+json")
        layers = [add(data, "model.file") for data in dice.contents()]
        manifest = dice.json({"schemaVersion": 2, "config": config, "layers": layers})
        store.add_blob(f"manifests/sha256/{hex_of(manifest)}", manifest, is_manifest=True)
        tags = [f"127.0.0.1:1/ai/m{number}:latest"] if dice.maybe() else None
        files = [entry["digest"] for entry in (*layers, config)]
        models.append({"id": f"sha256:{hex_of(manifest)}", "tags": tags, "files": files})
    store.add_file("models.json", dice.json({"models": models}))
    store.add_file("layout.json", '{"version": "1.0.0"}')
    store.add_file(f"blobs/sha256/{dice.hex()}.incomplete")
    return store
