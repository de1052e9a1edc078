"""The study's page in the docs. The whole study takes hours, so the page also stores its rows."""

import sys
from collections.abc import Iterable
from pathlib import Path

from benchmarks import calibration
from benchmarks.calibration.study import CASES_BY_MODULE, HEADER, start_of_row

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "calibration.md"
FIGURES = 4  # the cells that follow a row's measure and scenario
INTRODUCTION = """\
# Calibration results

Every case of the study. [Calibration](../calibration.md) sums them up, and says how to read them.
This page is generated. To measure one section again and keep the others, name its module:

```sh
.venv/bin/python -m benchmarks.calibration --jobs 2 --module drift --write
```

A module can take 20 minutes on 2 cores, and the command exits with 1 if a target is missed. Slow
cases have fewer runs, which `--runs` and `--only` choose.
"""


def refreshed(page: str, new_rows: Iterable[str] = ()) -> str:
    """The page with `new_rows` in place of their cases' old ones, and without retired cases."""
    rows = {row.rsplit("|", FIGURES + 1)[0] + "|": row for row in (*page.splitlines(), *new_rows)}
    sections = [INTRODUCTION]
    for name, cases in CASES_BY_MODULE.items():
        about = sys.modules[f"{calibration.__name__}.{name}"].__doc__
        sections.append(f"## `{name}`\n\n{about.splitlines()[0]}\n")
        measured = [rows[start] for start in map(start_of_row, cases) if start in rows]
        if measured:
            sections.append("\n".join([HEADER, *measured, ""]))
        if missing := len(cases) - len(measured):
            sections.append(f"Not measured yet: {missing} of the {len(cases)} cases.\n")
    return "\n".join(sections)
