"""The job that profiles an unknown log and writes a first config for it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from regretlab.errors import InputError
from regretlab.messages.wording import counted
from regretlab.profiling.config import propose
from regretlab.profiling.proposal import Proposal, as_toml
from regretlab.profiling.samples import take_sample
from regretlab.settings import load_settings, typed_path
from regretlab.warehouse.database import Database, create_database
from regretlab.warehouse.failures import writing

LOG_ROWS = 200_000
REWARD_ROWS = 1_000_000  # more, since a reward must meet its round in the other sample


@dataclass(frozen=True)
class Draft:
    """`basis` says how much was read."""

    basis: str
    proposals: list[Proposal]


def write_config(logs: Sequence[str], rewards: Sequence[str], target: Path) -> Draft:
    if target.exists():
        raise InputError(f"{target} exists already. Delete it, or name another file with --to.")
    settings = load_settings(None, {"logs": list(logs)})
    out = target.parent / "out"
    not_logs = [path.resolve() for path in (*map(typed_path, rewards), target, out)]
    with (
        TemporaryDirectory(prefix="regretlab-") as folder,
        create_database(Path(folder), Path(folder, "spill"), settings, "UTC") as connection,
    ):
        db = Database(connection)
        log = take_sample(db, logs, LOG_ROWS, spread=True, ignore=not_logs)
        reward_rows = take_sample(db, rewards, REWARD_ROWS, spread=False) if rewards else None
    proposals = propose(log, reward_rows)

    paths = [Proposal("out", out.name, "The folder for the warehouse and the report.")]
    if rewards:
        paths.insert(0, Proposal("rewards", _seen_from(target, rewards), "Joined to the rounds."))
    for number, one in enumerate(proposals):
        if one.key == "policy_log" and isinstance(one.value, Mapping):
            files = {name: _seen_from(target, [path]) for name, path in one.value.items()}
            proposals[number] = replace(one, value=files)
            break
    else:
        paths.insert(
            0,
            Proposal(
                "logs",
                _seen_from(target, logs),
                "Files, folders or globs. A relative path starts at this file.",
            ),
        )
    basis = f"{'the' if log.whole else 'a sample of'} {counted(log.rows, 'row')}"
    basis += f" of {counted(log.files_found, 'file')}"
    heading = (
        f"Proposed by `regretlab init` from {basis}. Before you trust the figures, confirm each"
        " line marked CHECK. `regretlab run --help` lists the other settings."
    )
    with writing(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(as_toml(heading, paths + proposals), encoding="utf-8")
    return Draft(basis, proposals)


def _seen_from(config: Path, paths: Sequence[str]) -> list[str]:
    """Paths in a config are relative to it. One that was given in full stays so."""
    return [
        path
        if "://" in path or typed_path(path).is_absolute()
        else os.path.relpath(path, config.parent.resolve())
        for path in paths
    ]
