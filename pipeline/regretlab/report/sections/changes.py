"""What to change, in a form that can be handed to an engineer."""

import io
from collections.abc import Iterator, Sequence

from regretlab.messages.bridges import is_holdout
from regretlab.messages.wording import capital, counted, percent, printable
from regretlab.report.document import (
    Block,
    Cell,
    Download,
    Mark,
    Query,
    Section,
    Table,
    table_of,
    the_rest,
)
from regretlab.report.leads import Lead, interval_in, plotted
from regretlab.report.phrasing import label, named, names, sentences
from regretlab.report.proofs import candidate_name, faded_note, gain_of, total_of
from regretlab.report.results import MOST_ROWS, Results
from regretlab.report.spreadsheet import write_csv
from regretlab.warehouse.database import Row

MOST_SWITCHES = 3
MOST_RANKS = 8
MOST_POLICIES = 2
MOST_DOWNLOADED_RANKS = 3_000  # about half a megabyte of the page
ALL_RULES = "FROM suggested_policy"


def what_to_change(results: Results) -> Section | None:
    blocks = [*_switches(results), *_candidates(results), *_rules(results)]
    return Section("change", "What to change", blocks) if blocks else None


def _switches(results: Results) -> Iterator[Block]:
    """Its first row is the first screen's advice."""
    rows = [row for row in results.switches if row["action"]][:MOST_SWITCHES]
    if results.advises_by_proof or not rows:
        return
    columns = {
        results.words.heading("context"): [Cell(results.words.context(r["context"])) for r in rows],
        "Play" + ", when on offer" * results.has_offers: [play_cell(row) for row in rows],
        "In place of": [Cell(label(row["action"])) for row in rows],
    }
    if results.policies[1:]:
        columns["Mostly played by"] = [Cell(label(row["mostly_under"] or "")) for row in rows]
    columns["Share of regret"] = [Cell(percent(r["regret_share"]), r["regret_share"]) for r in rows]
    source = "your expected rewards" if results.trusts_mu else "estimated rewards"
    yield table_of("switches", columns, title=f"Where most is lost, by {source}")


def play_cell(switch: Row) -> Cell:
    return Cell(" or ".join(map(label, switch["best"][:3])))


def _candidates(results: Results) -> Iterator[Block]:
    proofs = results.proofs
    if not proofs.subject or proofs.failed(proofs.subject):
        return
    rows, policy = proofs.tested[:MOST_ROWS], results.ranking.policies[proofs.subject]
    gains = [gain_of(row) for row in rows]
    columns = {
        "Change": [
            Cell(capital(candidate_name(row["candidate"])), note=faded_note(row, results.words))
            for row in rows
        ],
        "Gain": plotted(gains),
        "Worth": [
            results.amounts.cell(total_of(row, "gain", policy), policy, row["measured_from"])
            if gain and gain.sign
            else Cell()
            for row, gain in zip(rows, gains, strict=True)
        ],
        "Verdict": [_verdict(results, row) for row in rows],
    }
    if proofs.effects:
        columns["Other metrics"] = [_side_effects(results, row) for row in rows]
    if not any(cell.text for cell in columns["Worth"]):
        del columns["Worth"]
    passed_over = results.advised[: results.advised.index(proofs.subject)]
    yield table_of(
        "tested",
        columns,
        title=f"Each change, tested on the log of {results.words.policy(proofs.subject)}",
        note="These are alternatives, so their gains do not add up. Each has a 95% interval."
        + f" No gain is proven for {names(passed_over)}." * bool(passed_over)
        + " The appendix has every policy." * bool(results.changeable[1:]),
    )


def _verdict(results: Results, row: Row) -> Cell:
    gain = gain_of(row)
    if row["proven"]:
        is_open = row["settled"] is False
        return Cell(mark=Mark("quiet", "proven so far") if is_open else Mark("fine", "proven"))
    if gain and gain.sign < 0:
        return Cell(mark=Mark("partial", "would lose"))
    mark = Mark("quiet", "not proven" if gain else "not measured")
    if more := row["more_rounds"]:
        policy = results.ranking.policies[row["policy"]]
        longer = results.amounts.longer(1 + more / policy["rounds"], policy)
        return Cell(mark=mark, note=f"It would take {longer} to tell.")
    reason = results.words.in_rows(row["reason"]).removeprefix("No gain is proven")
    return Cell(mark=mark, note=capital(reason.lstrip(":. ")))


def _side_effects(results: Results, row: Row) -> Cell:
    if harm := results.proofs.harm(row):
        return Cell(mark=Mark("warning", harm))
    if risk := results.proofs.risk(row):
        return Cell(mark=Mark("quiet", risk))
    effects = results.proofs.effects_of("candidate", row["policy"], row["candidate"])
    is_measured = any(effect["diff"] is not None for effect in effects)
    return Cell(mark=Mark("fine", "no clear harm")) if is_measured else Cell()


def _rules(results: Results) -> Iterator[Block]:
    if not (rules := results.rules):
        return
    use = "play the first action that is on offer"
    if results.words.choice == "slate":
        use = "fill the positions in this order, from what is on offer"
    how = "If no rule holds, or none of its actions is on offer, keep today’s choice. Keep some"
    how += " random choices too."
    if results.rules_lose_in:
        how += f" Do not use the rules in {names(results.rules_lose_in)}."
    title = f"{counted(rules[0]['total'], 'learned rule')}: where one holds, {use}"
    yield _rule_table(results, rules[:MOST_ROWS], title, how)
    if others := rules[MOST_ROWS:]:
        rest = the_rest(len(rules), rules[0]["total"], "rule", f"{ALL_RULES} WHERE rank = 1")
        yield _rule_table(results, others, counted(len(others), "more rule"), rest=rest)
    if rules[0]["total_ranks"] > MOST_DOWNLOADED_RANKS:
        yield Query("The rules are too many to download from here. To export them", ALL_RULES)
        return
    ranks, stream = results.table("suggested_policy"), io.StringIO()
    kept = ("position", "context", "rule", "rank", "action", "held_out_from")
    excepted = {"except_in": "; ".join(results.rules_lose_in)} if results.rules_lose_in else {}
    rows = ([*(row[name] for name in kept), *excepted.values()] for row in ranks)
    write_csv([*kept, *excepted], rows, stream)
    yield Download("Download the rules", "rules.csv", stream.getvalue(), ALL_RULES)


def _rule_table(
    results: Results, rules: Sequence[Row], title: str, how: str = "", rest: Query | None = None
) -> Table:
    columns = {
        "Condition": [_condition(rule["rule"]) for rule in rules],
        "Actions, in order": [_ranking(rule["ranking"]) for rule in rules],
    }
    policies = _measured(results)
    for policy in policies:
        parts = [rule["parts"].get(policy["policy"]) for rule in rules]
        heading = f"Gain for {named(policy['policy'])}" if results.policies[1:] else "Gain"
        columns[heading] = _part_cells(parts, policy["logged_value"])
    have_faded = any(r["measured_from"] for r in results.proofs.tested if r["candidate"] == "rules")
    if policies and not have_faded:
        parts = [rule["parts"].get(policies[0]["policy"]) for rule in rules]
        columns["Actions, in order"] = [
            Cell(cell.text, note=_today(part))
            for cell, part in zip(columns["Actions, in order"], parts, strict=True)
        ]
    adding = (
        "These gains add up to that of the whole set, and the verdict above is on the whole set."
    )
    adding *= bool(rules[1:])
    if have_faded:
        adding = "These gains include rounds that no longer hold, so go by the verdict above."
    note = sentences(
        how,
        adding * bool(how and policies),
        "Where the first action is today’s too, the gain may come from exploring less."
        * any(cell.note.endswith(" too.") for cell in columns["Actions, in order"]),
    )
    return table_of("rules", columns, title=title, note=note, rest=rest, folded=not how)


def _measured(results: Results) -> list[Row]:
    """The policies that the rules' gains are shown for: the subject, then any that they beat."""
    subject = results.proofs.subject
    rows = [
        row
        for row in results.headroom
        if row["reliable"] and row["policy"] in results.advised
        if row["policy"] == subject or (row["proven"] and not is_holdout(row["policy"]))
    ]
    return sorted(rows, key=lambda row: row["policy"] != subject)[:MOST_POLICIES]


def _condition(sql: str) -> Cell:
    return Cell("every round") if sql == "true" else Cell(printable(sql), code=True)


def _ranking(actions: Sequence[str]) -> Cell:
    more = f" and {len(actions) - MOST_RANKS:,} more" * (len(actions) > MOST_RANKS)
    return Cell(" › ".join(map(label, actions[:MOST_RANKS])) + more)


def _today(part: Row | None) -> str:
    if not part:
        return ""
    usual = f"{percent(part['share'])} of rounds. Today mostly {label(part['logged_action'])}"
    return usual + (" too." if part["logged_action"] == part["action"] else ".")


def _part_cells(parts: Sequence[Row | None], level: float) -> list[Cell]:
    """A part whose interval includes 0 shows no estimate, lest that be taken for a gain."""
    leads = [Lead.over(interval_in(part, "gain"), level) if part else None for part in parts]
    return [
        Cell("unclear", cell.value, cell.note, plot=cell.plot) if lead and not lead.sign else cell
        for lead, cell in zip(leads, plotted(leads), strict=True)
    ]
