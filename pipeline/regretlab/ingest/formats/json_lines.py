"""JSON Lines: one object on each line. Values are copied as text, so their types may be mixed."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.domain.names import fold, match_column
from regretlab.errors import InputError
from regretlab.ingest import nested_json
from regretlab.ingest.input_file import COMPRESSED, InputFile
from regretlab.ingest.opened_file import NO_ROUND, PROBLEM, Contents, Format, Request, by_copying
from regretlab.warehouse.database import Database
from regretlab.warehouse.failures import reading

BLOCK_ROWS = 20_000
NOT_AN_OBJECT = "is not one whole JSON object"
ROWS = pa.schema(
    {"line": pa.int64(), "content": pa.binary(), "problem": pa.string(), "no_round": pa.bool_()}
)
# Nested names are listed for messages, and for a sample, from the first rows alone.
ROWS_LISTED = 1000
MOST_NESTED_NAMES = 200

# The line, the object as text, what is wrong with it (to follow "line 7"), and whether it is no
# round. A named tuple is too slow to make for every line.
JsonRow = tuple[int, str, str | None, bool]


def numbered_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    """Those that are not blank. A line that was cut inside a character spoils no other."""
    lines = enumerate(file.lines(errors="surrogateescape"), 1)
    return (numbered for numbered in lines if not numbered[1].isspace())


def copy_json(
    db: Database, file: InputFile, rows: Iterable[JsonRow], request: Request, target: Path
) -> Contents:
    # Not tmp_, which DuckDB uses to replace a file.
    raw, checked = (target.with_name(f"{stage}{target.name}") for stage in ("raw", "checked"))
    _write_rows(islice(rows, request.most_rows), raw)
    with reading([file.location]):
        db.write_parquet("ingest/json_checked", checked, path=str(raw), broken=NOT_AN_OBJECT)
        raw.unlink()
        objects = _Objects(db, str(checked), file.location)
        found = db.row("ingest/json_summary", path=str(checked))
        problem = found["problem"] and f"{file.location}, {found['problem']}"
        if problem and not found["sound"]:
            remedy = " Write UTF-8 with one object on each line, and no array around them."
            raise InputError(
                f"{problem}.{remedy * problem.endswith((NOT_AN_OBJECT, 'UTF-8 text'))}"
            )
        paths = {".".join(path): path for name in request.columns if (path := objects.find(name))}
        nesting = {
            name: structure
            for name, path in paths.items()
            if (structure := objects.nesting(path, request.computed))
        }
        nested = {name for name in nesting if nesting[name] != nested_json.UNKNOWN}
        fields = [
            (name, nested_json.pointer(path), name in nested and json.dumps(nesting[name]))
            for name, path in paths.items()
        ]
        db.write_parquet("ingest/json_fields", target, path=str(checked), fields=fields)
        names = list(dict.fromkeys([*objects.keys(()), *paths, *objects.nested_names()]))
    checked.unlink()
    marks = [mark for mark, used in ((PROBLEM, problem), (NO_ROUND, found["no_round"])) if used]
    folded = {fold(name): structure for name, structure in nesting.items()}
    return Contents(names, sparse=True, nesting=folded, marks=marks, first_problem=problem)


def _write_rows(rows: Iterator[JsonRow], target: Path) -> None:
    with pq.ParquetWriter(target, ROWS, use_dictionary=False, write_statistics=False) as writer:
        while block := list(islice(rows, BLOCK_ROWS)):
            lines, texts, problems, no_rounds = zip(*block, strict=True)
            # Bytes that were not UTF-8 stay invalid, for the query that checks each line.
            content = [text.encode(errors="surrogatepass") for text in texts]
            writer.write_table(pa.table([lines, content, problems, no_rounds], schema=ROWS))


class _Objects:
    """Questions about the objects in a file of checked rows. A path is a sequence of keys."""

    def __init__(self, db: Database, path: str, location: str) -> None:
        self._db, self._path, self._location = db, path, location
        self.keys = cache(self._keys)

    def find(self, name: str, above: tuple[str, ...] = ()) -> tuple[str, ...] | None:
        """The path for a name such as user.page. A key that has the dot in it comes first."""
        keys = self.keys(above)
        if key := match_column(name, keys, self._location):
            return (*above, key)
        for dot in (index for index, letter in enumerate(name) if letter == "."):
            key = match_column(name[:dot], keys, self._location)
            if key and (path := self.find(name[dot + 1 :], (*above, key))):
                return path
        return None

    def nesting(self, path: Sequence[str], computed: Iterable[Sequence[str]]) -> object:
        """The structure to give a value that SQL reads, or None if text will do."""
        used = [fields for name, *fields in computed if name == fold(".".join(path))]
        if not used:
            return None
        found = self._structure(path, None)
        return nested_json.storable(
            json.loads(found["structure"]), used, self._location, long=found["has_long_numbers"]
        )

    def nested_names(self) -> list[str]:
        structure = json.loads(self._structure((), ROWS_LISTED)["structure"] or "{}")
        nested = (path for path in nested_json.leaves(structure) if len(path) > 1)
        return [".".join(path) for path in islice(nested, MOST_NESTED_NAMES)]

    def _keys(self, path: tuple[str, ...]) -> list[str]:
        rows = self._db.rows("ingest/json_keys", path=self._path, pointer=nested_json.pointer(path))
        return [row["key"] for row in rows]

    def _structure(self, path: Sequence[str], most: int | None) -> dict[str, str]:
        pointer = nested_json.pointer(path)
        return self._db.row("ingest/json_structure", path=self._path, pointer=pointer, most=most)


def _copy(db: Database, file: InputFile, request: Request, target: Path) -> Contents:
    rows = ((number, line, None, False) for number, line in numbered_lines(file))
    return copy_json(db, file, rows, request, target)


FORMAT = Format("jsonl", r".*\.(jsonl|ndjson|json)" + COMPRESSED, by_copying(_copy))
