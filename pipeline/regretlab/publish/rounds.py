"""The table of single rounds, and the running regret over it."""

from regretlab.domain.ledger import Ledger
from regretlab.domain.log import by_layout, column_key
from regretlab.errors import InputError
from regretlab.scan.batches import Batch, files_of
from regretlab.settings import Settings
from regretlab.warehouse.database import Database
from regretlab.warehouse.declarations import step
from regretlab.warehouse.failures import reading_rows

MOST_STORED_ROUNDS = 1_000_000
OWN_COLUMNS = (
    *("policy", "logged_at", "window_id", "window_start", "segment", "context", "action", "reward"),
    *("mu", "mu_star", "gap", "file", "file_row", "t", "cumulative_regret"),
)
WITH_AN_OPTION = ("weight", "id", "unit", "trials", "slate", "position")


@step()
def rounds_storage(settings: Settings, batches: list[Batch], ledger: Ledger) -> str:
    """A view can only be over Parquet files that any client on this machine can read."""
    unviewable = [
        file for file in files_of(batches) if file.is_remote or file.path != file.location
    ]
    if settings.rounds == "view" and unviewable:
        raise InputError(
            f"--rounds view needs local Parquet logs, unlike {unviewable[0].location}."
            " Pass --rounds stored or --rounds none."
        )
    if settings.rounds == "view" and settings.slate:
        raise InputError("--rounds view cannot find best slates. Pass --rounds stored or none.")
    if settings.rounds != "auto":
        return settings.rounds
    if ledger.rounds <= MOST_STORED_ROUNDS:
        return "stored"
    if settings.slate or any(file.is_remote for file in unviewable):
        return "none"
    return "stored" if unviewable else "view"


@step()
def carried_columns(settings: Settings) -> dict[str, str]:
    """By the scan's key, the name in `rounds`. One that the table has taken gets a prefix."""
    taken = {*OWN_COLUMNS, *(name for name in WITH_AN_OPTION if getattr(settings, name))}
    return {
        column_key("carry", index): f"logged_{name}" if name.lower() in taken else name
        for index, name in enumerate(settings.carry)
    }


@step(
    reads=["publish/rounds", "publish/regret_curve"],
    makes={"rounds": "main", "regret_curve": "main"},
)
def publish_rounds(
    db: Database, settings: Settings, batches: list[Batch], ledger: Ledger, rounds_storage: str
) -> None:
    if rounds_storage == "none":
        return
    files, view = files_of(batches), rounds_storage == "view"
    # DuckDB 1.1 lacks the option that finds NaN, so a view uses it only if it could matter.
    nan_safe = not view or ledger.rows_rejected or settings.expressions
    with reading_rows(files):
        db.build("rounds", "publish/rounds", view=view, layouts=by_layout(files), nan_safe=nan_safe)
    db.build("regret_curve", "publish/regret_curve", view=True)
