"""The commands of the manual, so that what is tested is what people are told."""

import re
import textwrap

from support.needs import ROOT


def commands(page, containing):
    """The one block of commands on the page that has these words."""
    blocks = re.findall(r"(?:^    .*\n)+", (ROOT / "docs" / page).read_text(), re.M)
    found = [textwrap.dedent(block) for block in blocks if containing in block]
    assert len(found) == 1, f"{page} has {len(found)} blocks with {containing!r}"
    return found[0]


def switch_on_hook():
    return commands("prestart.md", "sudo mkdir -p /etc/systemd/system/ollama.service.d")


def switch_on_strict():
    return commands("prestart.md", "enable --now blobcheck-strict")


def switch_on_audit():
    return commands("audit.md", "enable --now blobcheck-audit.timer")


def switch_on_watch():
    return commands("watch.md", "enable --now blobcheck-watch")
