"""Has a real Ollama pull, create and remove models."""

import json
from urllib.request import ProxyHandler, Request, build_opener

from support.ollama_store import HOST
from support.program import PATIENCE

MADE = f"{HOST}/test/made:latest"


class Owner:
    """What a user has Ollama do."""

    def __init__(self, ollama, model):
        self.ollama = ollama
        self.model = model
        self.created = 0

    def pull(self):
        self.ollama.pull(self.model)

    def create(self):
        """Each time with new blobs, so that Ollama deletes those of the last time."""
        self.created += 1
        fields = {"from": self.model, "system": f"You are number {self.created}."}
        assert self.ollama.post("create", model=MADE, **fields)["status"] == "success"

    def remove(self, model=MADE):
        url = f"http://{self.ollama.env['OLLAMA_HOST']}/api/delete"
        request = Request(url, json.dumps({"model": model}).encode(), method="DELETE")
        build_opener(ProxyHandler({})).open(request, timeout=PATIENCE).close()
