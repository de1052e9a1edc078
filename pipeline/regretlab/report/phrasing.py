"""How labels, changes and verdicts read in a report."""

from collections.abc import Mapping, Sequence

from regretlab.messages.wording import percent, printable, shortened
from regretlab.report.document import Level, Mark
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
    return f" {joint} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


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


def policy_mark(policy: str, comparisons: Sequence[Row]) -> Mark | None:
    """One policy's mix against all the others'. Only the odd ones out are flagged."""
    own = [row for row in comparisons if policy in (row["a"], row["b"])]
    if not own:
        return None
    mismatched = [row for row in own if row["mix_status"] == "mismatched"]
    undetermined = any(row["mix_status"] == "undetermined" for row in own)
    also = "; other μ versions" if any(row["different_mu"] for row in own) else ""
    also += "; other times" * any(row.get("misled_by_time") for row in own)
    if len(mismatched) == len(own):
        return Mark("flag", ("mismatched with all others" if own[1:] else "mismatched") + also)
    if mismatched:
        level: Level = "flag" if 2 * len(mismatched) > len(own) or also else "partial"
        if mismatched[1:]:
            return Mark(level, f"mismatched with {len(mismatched):,} of {len(own):,}{also}")
        other = mismatched[0]["b" if mismatched[0]["a"] == policy else "a"]
        rest = "undetermined; mismatched" if undetermined else "matched, except"
        return Mark(level, f"{rest} with {label(other)}{also}")
    if undetermined:
        return Mark("flag" if also else "quiet", f"undetermined{also}")
    return Mark("flag" if also else "fine", f"matched{also}")


def comparison_mark(row: Row) -> Mark:
    text = row["mix_status"] + ", order reversed" * row["reversed"]
    text += "; other μ versions" * row["different_mu"]
    text += "; other times" * bool(row.get("misled_by_time") or row.get("basis") == "none")
    text += "; bridged" * (row.get("basis") == "bridged")
    if row["mix_status"] == "mismatched" or row["different_mu"] or row.get("misled_by_time"):
        return Mark("flag", text)
    if row.get("hidden_context"):
        return Mark("warning", f"{text}; hidden context")
    return Mark("quiet" if row["flagged"] else "fine", text)


def mix_note(comparisons: Sequence[Row]) -> str:
    """The verdict that goes wherever policies' figures stand together."""
    for verdict, count in {
        "Context mixes are mismatched": sum(r["mix_status"] == "mismatched" for r in comparisons),
        "Raw figures mix up policy and time": sum(
            bool(r.get("misled_by_time")) for r in comparisons
        ),
        "μ versions differ": sum(row["different_mu"] for row in comparisons),
        "Whether context mixes match is undetermined": sum(
            row["mix_status"] == "undetermined" for row in comparisons
        ),
    }.items():
        if count:
            return f"{verdict} {among(count, len(comparisons))}."
    return "The policies met matching context mixes." if comparisons else ""


def gate_mark(statuses: Mapping[str, str]) -> Mark:
    """The verdict on a published run, from each check's status."""
    warned = ", ".join(name for name, status in statuses.items() if status == "warned")
    untested = "; stationarity untested" if statuses.get("stationarity") == "skipped" else ""
    if warned:
        return Mark("warning", f"passed, with a warning from {warned}{untested}")
    return Mark("quiet" if untested else "fine", f"passed{untested}")
