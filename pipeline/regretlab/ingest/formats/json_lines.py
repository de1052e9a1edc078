"""JSON Lines: one object on each line."""

from pathlib import Path

from regretlab.ingest.copies import Copied, by_copying
from regretlab.ingest.files import InputFile
from regretlab.ingest.json_rows import copy_json, numbered_lines
from regretlab.ingest.parts import Format, Request
from regretlab.ingest.text import COMPRESSED
from regretlab.warehouse.database import Database


def _copy(db: Database, file: InputFile, request: Request, target: Path) -> Copied:
    rows = ((number, line, None, False) for number, line in numbered_lines(file))
    return copy_json(db, file, rows, request, target)


FORMAT = Format("jsonl", r".*\.(jsonl|ndjson|json)" + COMPRESSED, by_copying(_copy))
