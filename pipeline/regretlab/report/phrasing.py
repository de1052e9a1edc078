"""How labels, changes and verdicts read in a report."""

from collections import Counter
from collections.abc import Iterable, Sequence

from regretlab.messages.wording import percent, printable, shortened
from regretlab.report.document import Mark
from regretlab.warehouse.database import Row


def label(text: str) -> str:
    return printable(shortened(text))


def named(text: str) -> str:
    return f"‘{label(text)}’"


def names(labels: Sequence[str], most: int = 4, joint: str = "and") -> str:
    """For example "‘a’, ‘b’ and 7 more"."""
    parts = [named(one) for one in labels[:most]]
    if len(labels) > most:
        parts.append(f"{len(labels) - most:,} more")
    return joined(parts, joint)


def joined(parts: Sequence[str], joint: str = "and") -> str:
    return f" {joint} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))


def signed_percent(share: float) -> str:
    return ("-" if share < 0 else "+" if share else "") + percent(abs(share))


def signed_percents(*shares: float) -> list[str]:
    """An estimate and its interval, with a further digit where two would otherwise read alike."""
    texts = [signed_percent(share) for share in shares]
    if len(set(texts)) == len(set(shares)) or max(map(abs, shares)) >= 1:
        return texts
    return [f"{100 * share:+#.3g}".rstrip(".") + "%" for share in shares]


def roughly(value: float) -> str:
    """Two significant digits."""
    return f"{float(f'{value:.2g}'):,.0f}" if abs(value) >= 10 else f"{value:.2g}"


def among(count: int, comparisons: int) -> str:
    if comparisons == 1:
        return "between the two policies"
    return f"in {count:,} of {comparisons:,} comparisons of policies"


def traffic_marks(comparisons: Sequence[Row]) -> dict[str, Mark]:
    """For the policies whose raw figures mislead. An odd one out is marked alone."""
    met = Counter(row[side] for row in comparisons for side in "ab")
    marks: dict[str, Mark] = {}
    for row in comparisons:
        if row["mix_status"] == "undetermined":
            marks |= dict.fromkeys((row["a"], row["b"]), Mark("quiet", "traffic may differ"))
    for text, rows in {
        "different times": [row for row in comparisons if _ran_apart(row)],
        "different traffic": [row for row in comparisons if row["mix_status"] == "mismatched"],
    }.items():
        counts = Counter(row[side] for row in rows for side in "ab")
        odd = {name for name in counts if 2 * counts[name] > met[name]}
        for row in rows:
            pair = {row["a"], row["b"]}
            marks |= dict.fromkeys(pair & odd or pair, Mark("flag", text))
    return marks


def _ran_apart(row: Row) -> bool:
    return bool(row["different_mu"] or row["misled_by_time"] or row["basis"] in ("bridged", "none"))


def comparison_mark(row: Row) -> Mark:
    text = row["mix_status"] + ", order reversed" * row["reversed"]
    text += f" ({', '.join(map(label, row['differing']))})" if row.get("differing") else ""
    text += "; other μ versions" * row["different_mu"]
    text += "; other times" * bool(row.get("misled_by_time") or row.get("basis") == "none")
    text += "; other hours" * bool(row.get("other_hours"))
    text += (
        f"; widened for {row['widened_for'].replace('_', ' ')}" if row.get("widened_for") else ""
    )
    text += f"; bridged by {label(row['via'])}" if row["basis"] == "bridged" else ""
    if row["mix_status"] == "mismatched" or row["different_mu"] or row.get("misled_by_time"):
        return Mark("flag", text)
    if row.get("hidden_context"):
        return Mark("warning", f"{text}; hidden context")
    return Mark("quiet" if row["flagged"] else "fine", text)


def tally(statuses: Iterable[str]) -> str:
    """For example "15 passed, 1 skipped"."""
    counts = Counter(statuses)
    order = ("passed", "skipped", "warned", "failed")
    return ", ".join(f"{counts[status]} {status}" for status in order if counts[status])
