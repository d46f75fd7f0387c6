"""A session bus of the test's own, and a notification server on it."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

from support.needs import tool
from support.watch import wait_until

SERVER = Path(__file__).with_name("notification_server.py")
# It can start no service, so nothing of this machine's desktop answers.
BUS = """<busconfig><type>session</type><listen>{address}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


def json_lines(path):
    """Those that are whole, of a file that another process appends to."""
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1] if line.strip()]


class Desktop(ExitStack):
    """Nothing runs before `log_in`. A user's service finds the bus by `env` alone."""

    def __init__(self, directory):
        super().__init__()
        directory.mkdir()
        self._directory = directory
        self.env = {"XDG_RUNTIME_DIR": str(directory)}

    def _start(self, command, ready, env):
        process = self.enter_context(subprocess.Popen(command, env=env))
        self.callback(process.kill)
        wait_until((self._directory / ready).exists)

    def log_in(self):
        address, settings = f"unix:path={self._directory}/bus", self._directory / "bus.conf"
        settings.write_text(BUS.format(address=address))
        self._start([tool("dbus-daemon"), f"--config-file={settings}"], "bus", {})
        server = ["/usr/bin/python3", SERVER, self._directory / "shown"]
        self._start(server, "shown", {"DBUS_SESSION_BUS_ADDRESS": address})

    @property
    def shown(self):
        return json_lines(self._directory / "shown")

    def wait_for(self, count=1):
        return wait_until(lambda: self.shown[count - 1 :], lambda: self.shown)[0]
