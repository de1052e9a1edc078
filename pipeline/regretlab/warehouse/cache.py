"""DIR/cache: what earlier runs learned about files that have not changed since."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

Facts = dict[str, Any]

OWN_FILE = re.compile(r"(tmp_)?[a-z]+-[0-9a-f]{32}\.(parquet|arrow)")
RELEASE = version("regretlab")  # in cache keys, since another release may read a file otherwise


def cache_key(kind: str, *parts: object) -> str:
    """A name for whatever follows from `parts`."""
    return f"{kind}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}"


class Cache:
    """Facts by key, each with an optional file. Whatever fails its checksum is absent.

    Leaving the block normally drops the entries that the run did not use.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._index = folder / "index"
        self._entries = self._read_index()
        self._used: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure is None:
            self._entries = {key: self._entries[key] for key in self._used}
        for path in self._folder.iterdir():
            if OWN_FILE.fullmatch(path.name) and path.stem not in self._entries:
                path.unlink()
        body = json.dumps(self._entries).encode()
        self._index.write_bytes(b"%d\n%s" % (zlib.crc32(body), body))

    def path(self, key: str) -> Path:
        holds_blocks = key.startswith(("rounds-", "keys-"))
        return self._folder / f"{key}.{'arrow' if holds_blocks else 'parquet'}"

    def entries(self, kind: str) -> Iterator[tuple[str, Facts]]:
        """Candidates, whose files are not yet verified."""
        for key, entry in self._entries.items():
            if key.startswith(f"{kind}-"):
                yield key, entry["facts"]

    def recall(self, key: str) -> Facts | None:
        entry = self._entries.get(key)
        if entry is None or entry["checksum"] != self._checksum(key):
            return None
        self._used.add(key)
        return dict(entry["facts"])

    def remember(self, key: str, facts: Facts) -> None:
        """Call once the entry's file, if it has one, is whole."""
        self._entries[key] = {"facts": facts, "checksum": self._checksum(key)}
        self._used.add(key)

    def _checksum(self, key: str) -> int | None:
        if not self.path(key).is_file():
            return None
        checksum = 0
        with self.path(key).open("rb") as stream:
            while block := stream.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        return checksum

    def _read_index(self) -> dict[str, Facts]:
        stored = self._index.read_bytes() if self._index.is_file() else b""
        checksum, _, body = stored.partition(b"\n")
        return dict(json.loads(body)) if checksum == b"%d" % zlib.crc32(body) else {}
