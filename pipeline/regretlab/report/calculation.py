"""A calculation laid out for the terminal, a CSV file or a PDF."""

import io
from pathlib import Path

from regretlab.errors import InputError
from regretlab.report.spreadsheet import write_csv
from regretlab.report.typesetting import typeset
from regretlab.stats.calculator import Calculation


def summary(result: Calculation, digits: int) -> list[tuple[str, str]]:
    mark = " (approximate)" if result.approximate else ""
    return [
        ("Mode", result.mode),
        ("Regret R_T", _fixed(result.regret, digits) + mark),
        ("Average regret", _fixed(result.avg_regret, digits) + mark),
        ("Rounds T", str(result.rounds)),
        ("Best mean μ*", f"{result.best_mean:.15g}{mark}"),
    ]


def arm_table(result: Calculation, digits: int) -> list[tuple[str, ...]]:
    """Headings first. Inputs are shown as they were given."""
    ucb = f"UCB at {100 * result.confidence:g}%" + (", qualitative" * result.ucb_qualitative)
    rows: list[tuple[str, ...]] = [("arm", "mean", "pulls", ucb)]
    for number, arm in enumerate(result.arms, 1):
        pulls = "n/a" if arm.pulls is None else str(arm.pulls)
        rows.append((str(number), f"{arm.mean:.15g}", pulls, _fixed(arm.ucb, digits)))
    return rows


def save(result: Calculation, digits: int, path: Path) -> None:
    writers = {".csv": _as_csv, ".pdf": _as_pdf}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot tell the format of {path}. End its name with .csv or .pdf.")
    content = writers[path.suffix.lower()](result, digits)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _as_csv(result: Calculation, digits: int) -> bytes:
    """One quantity a row. `index` numbers the arm or the round."""
    rows: list[tuple[str, int | None, object]] = [
        ("mode", None, result.mode),
        ("regret", None, _fixed(result.regret, digits)),
        ("avg_regret", None, _fixed(result.avg_regret, digits)),
    ]
    names = ("rounds", "best_mean", "approximate", "confidence", "ucb_qualitative")
    rows += [(name, None, getattr(result, name)) for name in names]
    for number, arm in enumerate(result.arms, 1):
        ucb = None if arm.ucb is None else _fixed(arm.ucb, digits)
        rows += [("mean", number, arm.mean), ("pulls", number, arm.pulls), ("ucb", number, ucb)]
    rows += [("reward", number, reward) for number, reward in enumerate(result.rewards, 1)]
    rows += [("note", None, note) for note in result.notes]
    text = io.StringIO()
    write_csv(("quantity", "index", "value"), rows, text)
    return text.getvalue().encode()


def _as_pdf(result: Calculation, digits: int) -> bytes:
    document = {
        "summary": summary(result, digits),
        "arms": arm_table(result, digits),
        "rewards": ", ".join(f"{reward:.15g}" for reward in result.rewards),
        "notes": result.notes,
    }
    return typeset("calc", document)


def _fixed(value: float | None, digits: int) -> str:
    return "n/a" if value is None else f"{value:z.{digits}f}"
