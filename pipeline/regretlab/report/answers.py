"""The report's first screen: four questions, answered in plain sentences."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from regretlab.messages.wording import counted, figure, percent
from regretlab.report.contest import LEAST_OVERLAP, Contest, advantage, reward_verdict
from regretlab.report.phrasing import Level, Vocabulary, among, named, names
from regretlab.warehouse.database import Row

FULL_OVERLAP = 0.9
TRENDS = {"improving": "still improving", "worsening": "getting worse"}
CHANCE_TRENDS = 0.1  # twice the share of steady policies that a 95% interval calls moving
DOUBTS = {
    "oracle_fit": "Take care: logged rewards contradict the μ table that all this rests on.",
    "stationarity": "Take care: rewards changed while the μ table did not.",
}


@dataclass(frozen=True)
class Answer:
    question: str
    lead: str
    detail: str = ""
    level: Level = "fine"


def noise_answer(policies: Sequence[Row]) -> Answer:
    """Stands in place of a headline where an estimated μ identifies nothing."""
    regret, floor = (sum(row[name] for row in policies) for name in ("regret", "noise_floor"))
    return Answer(
        "How much is lost?",
        "Regret is not distinguishable from noise.",
        f"μ was estimated from these logs, and gives a regret of {figure(regret)} in all. Rewards"
        f" redrawn so that no action is better than another give {figure(floor)}. So no policy is"
        " ranked and no action advised. Log more rounds, use fewer context columns, or pass"
        " --oracle.",
        "flag",
    )


def least_regret(contest: Contest, recent: Contest) -> Answer:
    if len(contest.policies) == 1:
        return _lone_policy(*contest.policies.values())
    question = "Which policy loses least?"
    if not any(row["regret"] for row in contest.policies.values()):
        return Answer(question, "No policy lost anything.", "Each always played a best action.")
    lead, detail, level = _winner(contest) if contest.winner else _no_winner(contest)
    if recent.winner and recent.winner != contest.winner:
        mixes = {pair["mix_status"] for pair in recent.pairs if recent.winner in _sides(pair)}
        detail += f" In the last quarter of the windows, {named(recent.winner)} loses least"
        detail += ", once mismatched mixes are adjusted." if "mismatched" in mixes else "."
    return Answer(question, lead, detail, level)


def doubted(headline: Answer, statuses: Mapping[str, str]) -> Answer:
    """The headline, with the gate's warning if it has one about the supplied μ."""
    for check, doubt in DOUBTS.items():
        if statuses.get(check) == "warned":
            return replace(headline, detail=f"{headline.detail} {doubt}", level="flag")
    return headline


def fairness(contest: Contest) -> Answer:
    question, pairs = "Is the comparison fair?", contest.pairs
    counts = Counter(pair["mix_status"] for pair in pairs)
    notes = _other_differences(contest)
    if mismatched := [pair for pair in pairs if pair["mix_status"] == "mismatched"]:
        lead = f"Not on raw figures: {_who_is_mismatched(mismatched, pairs)}."
        return Answer(question, lead, " ".join([_worst_trap(contest, mismatched), *notes]), "flag")
    if any(pair["different_mu"] for pair in pairs):
        return Answer(question, "No: μ changed between the policies.", " ".join(notes), "flag")
    if counts["undetermined"]:
        detail = (
            f"Context mixes differ {among(counts['undetermined'], len(pairs))}, perhaps by chance."
        )
        lead = "There are too few rounds to tell."
        return Answer(question, lead, " ".join([detail, *notes]), "quiet")
    if any(pair["disjoint_periods"] for pair in pairs):
        lead = "The context mixes match, but the periods do not."
        return Answer(question, lead, " ".join(notes), "quiet")
    detail = " ".join(notes) or "Raw figures compare like with like."
    return Answer(question, "Yes: the policies met matching context mixes.", detail)


def learning(policies: Sequence[Row]) -> Answer:
    question = "Is it still learning?" if len(policies) == 1 else "Is each still learning?"
    tested = [row for row in policies if row["identified"] and row["trend"] != "unknown"]
    moving = [row for row in tested if row["trend"] in TRENDS]
    caveats = _trend_caveats(policies)
    if not tested:
        return Answer(question, "The log cannot tell.", " ".join(caveats))
    if len(moving) <= len(tested) * CHANCE_TRENDS:
        by_chance = (
            f"A trend shows in {len(moving)} of {len(tested)} policies, as it may by chance."
        )
        flat = "The last quarter of the windows cannot be told from the quarter before."
        detail = " ".join([by_chance if moving else flat, *caveats])
        return Answer(question, "No clear change of late.", detail)
    lead = " ".join(_are(moving, trend, text) for trend, text in TRENDS.items())
    sizes = [
        f"Regret a round under {named(row['policy'])} {'rose' if row['trend_diff'] > 0 else 'fell'}"
        f" by {figure(abs(row['trend_diff']))} in the last quarter."
        for row in moving[:2]
    ]
    detail = " ".join([*sizes, _are(tested, "flat", "flat: no clear change"), *caveats])
    worsening = any(row["trend"] == "worsening" for row in moving)
    return Answer(question, lead.strip(), detail.strip(), "flag" if worsening else "fine")


def main_source(contexts: Sequence[Row], words: Vocabulary, identified: Sequence[bool]) -> Answer:
    """`contexts` come costliest first, and `identified` has an entry for each policy."""
    question, top = "Where does regret come from?", contexts[0]
    if not top["regret"]:
        return Answer(question, "Nowhere: every round played a best action.")
    whose = "all regret" if all(identified) else "the regret that stands clear of noise"
    verb = "The estimate favours" if words.estimated else "Play"
    advice = f"{verb} {names(top['best'], 3, 'or')}"
    alone = len(contexts) == 1
    culprit = next((one for one in top["actions"] if one["gap"] and one["regret"]), None)
    if culprit:
        share = percent(culprit["regret"] / top["regret"])
        detail = f"Playing {named(culprit['action'])} cost {share} of {whose if alone else 'that'}"
        by = culprit["mostly_under"] if len(identified) > 1 else None
        detail += f", mostly under {named(by)}." if by else "."
    else:
        detail = "It arose under an earlier μ version."
    if alone:
        return Answer(question, f"{advice}.", detail)
    return Answer(
        question,
        f"{words.heading('context')} ‘{words.context(top['context'])}’ costs most. {advice} there.",
        f"It holds {percent(top['regret_share'])} of {whose}, in {percent(top['round_share'])} of"
        f" the rounds. {detail}",
    )


def _lone_policy(row: Row) -> Answer:
    about = "" if row["noise_floor"] is None else "an estimated "
    lost = f"loses {about}{figure(row['avg_regret'])} a round" if row["regret"] else "lost nothing"
    return Answer(
        "How much is lost?",
        f"{'The policy' if row['policy'] == 'all' else named(row['policy'])} {lost}.",
        f"That is a regret of {figure(row['regret'])} over {counted(row['rounds'], 'round')}. It"
        f" played a best action in {percent(row['optimal_share'])} of them. The log has no other"
        " policy to compare.",
    )


def _winner(contest: Contest) -> tuple[str, str, Level]:
    best, second = contest.order[:2]
    pair = contest.pair(best, second)
    value, low, high = map(figure, advantage(pair, best))
    detail = (
        f"Under the same context mix, {named(best)} loses {value} a round less than"
        f" {named(second)} (95% interval {low} to {high})."
    )
    own = {other: contest.pair(best, other) for other in contest.order[1:]}
    overlap = min(one["overlap"] for one in own.values())
    lead = f"{named(best)} loses least"
    if contest.loser and len(own) > 1:
        lead += f" and {named(contest.loser)} most"
        overlap = min(overlap, *(p["overlap"] for p in contest.pairs if contest.loser in _sides(p)))
    if overlap < FULL_OVERLAP:
        lead += ", in shared contexts"
        detail += f" Those hold as little as {percent(overlap)} of a policy’s rounds."
    if richer := [other for other, one in own.items() if reward_verdict(one, best) < 0]:
        detail += f" Yet {names(richer)} earned clearly more under the same mix: check μ."
        return f"By μ, {lead}, but logged rewards disagree.", detail, "flag"
    confirmed = "agree" if reward_verdict(pair, best) else "cannot tell those two apart"
    return f"{lead}.", f"{detail} Logged rewards, which need no μ, {confirmed}.", "fine"


def _no_winner(contest: Contest) -> tuple[str, str, Level]:
    first, *others = contest.order
    rival = next(one for one in others if contest.decide(contest.pair(first, one)) != (first, one))
    detail = f"{names([first, rival])} {_why_unranked(contest, first, rival)}."
    if contest.loser:
        detail += f" {named(contest.loser)} loses most."
    return "No policy is clearly best.", detail, "fine"


def _why_unranked(contest: Contest, first: str, rival: str) -> str:
    pair = contest.pair(first, rival)
    if contest.decide(pair):
        return "each lose to another policy, as each pair is compared on its own contexts"
    if pair["adjusted_diff"] is None:
        return "never met the same context in the same segment, so they cannot be compared"
    if pair["different_mu"]:
        return "were scored with different μ versions, so they cannot be ranked"
    if pair["overlap"] < LEAST_OVERLAP:
        return f"share contexts in only {percent(pair['overlap'])} of the rounds of one of them"
    estimated = contest.policies[first]["noise_floor"] is not None
    if estimated and pair["adjusted_low"] * pair["adjusted_high"] > 0:
        return "differ by no more than noise in the estimated μ could explain"
    value, high, low = (figure(-one, signed=True) for one in advantage(pair, first))
    return (
        f"cannot be told apart: under the same context mix they differ by {value} a round (95%"
        f" interval {low} to {high})"
    )


def _who_is_mismatched(mismatched: Sequence[Row], pairs: Sequence[Row]) -> str:
    if len(mismatched) == 1:
        return f"{names(_sides(mismatched[0]))} met mismatched context mixes"
    if odd := set.intersection(*(set(_sides(pair)) for pair in mismatched)):
        return f"{named(odd.pop())} met a mismatched context mix"
    return f"context mixes are mismatched {among(len(mismatched), len(pairs))}"


def _other_differences(contest: Contest) -> list[str]:
    notes, pairs = [], contest.pairs
    if count := sum(pair["different_mu"] for pair in pairs):
        notes.append(
            f"μ versions differ {among(count, len(pairs))}, and a new μ can look like learning."
        )
    if count := sum(pair["disjoint_periods"] for pair in pairs):
        notes.append(f"The periods do not overlap {among(count, len(pairs))}.")
    shortest, *_, longest = sorted(row["rounds"] for row in contest.policies.values())
    if longest > 1.05 * shortest:
        notes.append(
            f"Horizons run from {shortest:,} to {longest:,} rounds, so totals do not compare."
        )
    return notes


def _worst_trap(contest: Contest, mismatched: Sequence[Row]) -> str:
    traps = [pair for pair in mismatched if pair["reversed"] and contest.decide(pair)]
    if not traps:
        if all(pair["adjusted_diff"] is None for pair in mismatched):
            return "No adjustment can make up for that, as they have no context in common."
        if not any(row["identified"] for row in contest.policies.values()):
            return (
                "The adjusted difference in logged reward, below, allows for that and needs no μ."
            )
        return "Go by the adjusted differences, not by raw regret or total reward."
    pair = max(traps, key=lambda one: abs(one["adjusted_diff"]))
    better, worse = (contest.policies[name] for name in contest.decide(pair) or ())
    earns = worse["total_reward"] / worse["rounds"] > better["total_reward"] / better["rounds"]
    return (
        f"{named(worse['policy'])} looks better than {named(better['policy'])} on raw regret"
        f"{' and on reward' if earns else ''}, only because it met easier contexts. Under the same"
        f" mix it loses {figure(abs(pair['adjusted_diff']))} a round more."
    )


def _sides(pair: Row) -> tuple[str, str]:
    return pair["a"], pair["b"]


def _trend_caveats(policies: Sequence[Row]) -> list[str]:
    caveats = []
    if unknown := [r["policy"] for r in policies if r["identified"] and r["trend"] == "unknown"]:
        caveats.append(
            f"There is no trend for {names(unknown)}: it takes four windows, with the last half"
            " under one μ version and with contexts in common."
        )
    if noisy := [row["policy"] for row in policies if not row["identified"]]:
        caveats.append(f"The regret of {names(noisy)} is not distinguishable from noise.")
    if moved := [row["policy"] for row in policies if row["trend_mix"] == "mismatched"]:
        caveats.append(f"The context mix of {names(moved)} moved; trends are adjusted for that.")
    return caveats


def _are(policies: Sequence[Row], trend: str, state: str) -> str:
    labels = [row["policy"] for row in policies if row["trend"] == trend]
    return f"{names(labels)} {'are' if labels[1:] else 'is'} {state}." if labels else ""
