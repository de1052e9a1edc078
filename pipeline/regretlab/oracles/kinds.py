"""The oracles, and what results may know of each."""

from dataclasses import dataclass, replace

from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step

MOST_RANKED, MOST_MEANS_IN_RANKINGS = 500, 1_000_000


@dataclass(frozen=True)
class Oracle:
    """`versions`, `means` and `best_actions` name the tables that hold them."""

    caveat: str  # on regret against it
    basis: str = ""  # a sentence, after a space, on every comparator that rests on it
    has_table: bool = True  # a μ by context and action, which restricted comparators need
    has_noise: bool = False  # if so, the table `noise_gaps` says how much
    versions: str = "supplied_versions"
    means: str = "table_means"
    best_actions: str = "best_by_mu"


ORACLES = {
    # It is joined after the scan, so new values rescan nothing.
    "oracle": Oracle("Takes the μ table as exact."),
    "estimated_oracle": Oracle(
        "Against the best action that these logs identify for each context, as it is named.",
        " It rests on μ estimated from these same logs.",
        has_noise=True,
        versions="estimated_versions",
        means="estimated_means",
    ),
    # Every round has a μ of its own, which the scan reads.
    "logged_scores": Oracle(
        "Takes the scores as exact. A policy judged by its own model's scores will look good,"
        " whatever it earned.",
        has_table=False,
        best_actions="best_by_score",
    ),
}


@step()
def oracle(settings: Settings) -> Oracle:
    found = ORACLES[settings.comparator]
    if not settings.slate:
        return found
    caveat = f"Against the best slate of distinct items on offer. {found.caveat}"
    return replace(found, caveat=caveat, best_actions="best_by_score")


@step(reads=["oracles/ranking_sizes"])
def offers_are_few(db: Database, settings: Settings) -> bool:
    """Whether SQL can set a ranking of all the listed actions beside each row."""
    if not settings.available:
        return False
    sizes = db.row("oracles/ranking_sizes")
    return bool(sizes["spellings"] <= MOST_RANKED and sizes["means"] <= MOST_MEANS_IN_RANKINGS)
