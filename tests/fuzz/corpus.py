"""usage: corpus.py unpack FILE DIRECTORY | pack DIRECTORY FILE

libFuzzer wants a file for each input. A file of corpus/ has one on each line, percent-encoded.
"""

import string
import sys
from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

PLAIN = string.punctuation.replace("%", "")
MOST_BYTES = {"manifest": 45_000, "reports": 90_000, "stamp": 20_000}
MOST_BYTES_OTHERWISE = 12_000


def unpack(file, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        (directory / f"line-{number}").write_bytes(unquote_to_bytes(line))


def pack(directory, file):
    """Keeps a sample of every length, where not all inputs fit."""
    lines = [quote_from_bytes(path.read_bytes(), PLAIN) + "\n" for path in directory.iterdir()]
    lines.sort(key=lambda line: (len(line), line))
    share = min(1, MOST_BYTES.get(file.name, MOST_BYTES_OTHERWISE) / sum(map(len, lines)))
    kept = (line for i, line in enumerate(lines) if int((i + 1) * share) > int(i * share))
    file.write_text("".join(kept))


if __name__ == "__main__":
    {"unpack": unpack, "pack": pack}[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
