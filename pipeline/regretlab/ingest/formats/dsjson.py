"""DSJSON, the decision log of Vowpal Wabbit and Azure Personalizer. A slot is a round."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from regretlab.errors import InputError
from regretlab.ingest.formats.json_lines import NOT_AN_OBJECT, JsonRow, copy_json, numbered_lines
from regretlab.ingest.input_file import COMPRESSED, InputFile
from regretlab.ingest.opened_file import Contents, Format, Request, by_copying
from regretlab.messages.wording import counted
from regretlab.warehouse.database import Database

Json = dict[str, Any]

NO_ROUND = dict.fromkeys(("action", "available", "reward", "propensity", "weight", "id"))
# In lower case, the fields of an event that become those columns, clash with them or only add bulk.
CONSUMED = {
    *("a", "p", "o", "c", "pdrop", "_outcomes", "_labelindex", "_label_action"),
    *("_label_cost", "_original_label_cost", "_label_probability", *NO_ROUND),
}
ROLES = {"available": "available", "weight": "weight", "id": "id"}


def _copy(db: Database, file: InputFile, request: Request, target: Path) -> Contents:
    log = _DecisionLog(file)
    copied = copy_json(db, file, log.rows(), request, target)
    if not log.imitated:
        return copied
    warning = (
        f"{file.location} has {counted(log.imitated, 'round')} from apprentice mode, in which the"
        " baseline action was shown whatever the log says was chosen. Their rewards say nothing"
        " of the logged actions, so leave that period out with --since."
    )
    return replace(copied, warnings=[warning])


class _DecisionLog:
    """Turns each line into rows, and counts the rounds whose cost was an imitation score."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.imitated = 0

    def rows(self) -> Iterator[JsonRow]:
        number, has_json = 0, False
        for number, line in numbered_lines(self._file):
            has_json = has_json or line.lstrip().startswith(("{", "["))
            try:
                rounds = self._rounds(number, line.strip())
            except (json.JSONDecodeError, RecursionError):
                yield number, "{}", NOT_AN_OBJECT, False
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                yield number, "{}", "is not a DSJSON event whose actions are in c._multi", False
            else:
                for one in rounds:
                    yield number, json.dumps(one or NO_ROUND, ensure_ascii=False), None, not one
        if number and not has_json:  # or every line would be filtered as a checkpoint
            raise InputError(f"{self._file.location} has no line of DSJSON. Leave it out.")

    def _rounds(self, number: int, line: str) -> list[Json | None]:
        """None stands for what is no round: a checkpoint, a stray reward, a decision not shown."""
        # Neither the tail of a line that was cut, nor an array of events, is a checkpoint.
        if not (line.startswith("{") or line.endswith("}") or '"_label_cost"' in line):
            return [None]
        event = json.loads(line)
        if "RewardValue" in event:
            return [None]
        if "_label_ca" in event or ("_outcomes" in event and "_label_cost" in event):
            kind = "a continuous action" if "_label_ca" in event else "one reward for a whole slate"
            raise InputError(
                f"{self._file.location}, line {number:,} has {kind}. Regret needs a reward for"
                " each choice among separate actions, as in CB and CCB logs."
            )
        event.setdefault("c", {})
        choices = list(_choices(event))
        if event.get("_skipLearn") or not choices:
            return [None] * max(len(choices), 1)
        shared = _shared_columns(event)
        return [choice and shared | choice | self._reward(label) for choice, label in choices]

    def _reward(self, label: Json) -> Json:
        logged = label.get("_label_cost")
        cost = label.get("_original_label_cost", logged)
        self.imitated += logged not in (None, cost)
        return {"reward": None if cost is None else 0 - float(cost)}


def _choices(event: Json) -> Iterator[tuple[Json | None, Json]]:
    """The columns of each choice, and the object that holds its cost."""
    actions = [_identity(action) for action in event["c"].get("_multi", ())]
    event_id = event.get("EventId")
    if "_outcomes" not in event:
        ranked = [int(position) - 1 for position in event["a"]]
        choice = _choice(actions, ranked, event.get("p"))
        yield choice and choice | {"id": event_id}, event
    for index, outcome in enumerate(event.get("_outcomes", ())):
        slot = outcome.get("_id") or str(index)
        own = {"slot": slot, "id": None if event_id is None else f"{event_id}/{index}"}
        choice = _choice(actions, list(map(int, outcome["_a"])), outcome.get("_p"))
        yield choice and choice | own, outcome


def _choice(actions: list[str], ranked: list[int], chances: list[float] | None) -> Json | None:
    """`ranked` has positions from 0, the chosen one first."""
    if not ranked:
        return None
    if min(ranked) < 0:
        raise IndexError
    # A log with a fixed set of actions only numbers them.
    offered = [actions[position] if actions else str(position + 1) for position in ranked]
    return {
        "action": offered[0],
        "available": sorted(set(offered)),
        "propensity": chances[0] if chances else None,
    }


def _identity(action: Json) -> str:
    """Positions change from one event to the next, so they cannot name an action."""
    features = _unwrapped(action.get("i"))
    for name in (action.get("_tag"), features.get("id") if isinstance(features, dict) else None):
        if name not in (None, ""):
            return str(name)
    return json.dumps(action, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def _shared_columns(event: Json) -> Json:
    columns = {name: value for name, value in event.items() if name.lower() not in CONSUMED}
    if re.fullmatch(r".*T[\d:.]+", str(columns.get("Timestamp"))):
        columns["Timestamp"] += "Z"  # the service writes UTC, with or without saying so
    features = {name: one for name, one in event["c"].items() if name not in ("_multi", "_slots")}
    kept = 1 - float(event.get("pdrop") or 0)
    # 1 - 0.9 is not quite 0.1.
    weight = float(f"{1 / kept:.12g}") if 0 < kept <= 1 else None
    return columns | {"c": _unwrapped(features), "weight": weight}


def _unwrapped(value: Any) -> Any:
    """A list of objects as one object, if no key repeats, so that a path can lead into it."""
    if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
        merged = {name: inner for one in value for name, inner in one.items()}
        value = merged if len(merged) == sum(map(len, value)) else value
    if isinstance(value, dict):
        return {name: _unwrapped(inner) for name, inner in value.items()}
    return value


FORMAT = Format(
    "dsjson",
    r".*\.dsjson" + COMPRESSED,
    by_copying(_copy),
    roles=ROLES,
    telltale_columns=("_label_cost", "_outcomes"),
)
