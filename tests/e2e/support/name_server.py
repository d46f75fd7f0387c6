"""A DNS server on loopback that knows one name."""

import os
import socketserver
import struct
import threading

HEADER_BYTES = 12
IPV4_ADDRESS = b"\0\1"


class NameServer(socketserver.UDPServer):
    """Says that `name` is 127.0.0.1, while it is entered. Needs root, for port 53."""

    def __init__(self, name):
        self.address = "127.53.{}.{}".format(*divmod(os.getpid() % 65000 + 1, 256))
        super().__init__((self.address, 53), Query)
        self.labels = b"".join(bytes([len(part)]) + part for part in name.encode().split(b"."))
        self.answers_given = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Query(socketserver.BaseRequestHandler):
    def handle(self):
        query, socket = self.request
        labels, _, rest = query[HEADER_BYTES:].partition(b"\0")
        is_known = labels == self.server.labels
        answer = b""
        if is_known and rest.startswith(IPV4_ADDRESS):
            answer = struct.pack("!HHHIH4B", 0xC000 | HEADER_BYTES, 1, 1, 0, 4, 127, 0, 0, 1)
            self.server.answers_given += 1
        flags = 0x8180 if is_known else 0x8183
        header = query[:2] + struct.pack("!5H", flags, 1, bool(answer), 0, 0)
        socket.sendto(header + labels + b"\0" + rest[:4] + answer, self.client_address)
