"""DSJSON, the decision log of Vowpal Wabbit and Azure Personalizer. Each slot is a round."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any

from regretlab.domain.ticks import to_local, to_tick
from regretlab.errors import InputError
from regretlab.ingest.formats.json_lines import NOT_AN_OBJECT, JsonRow, copy_json, numbered_lines
from regretlab.ingest.input_file import COMPRESSED, InputFile
from regretlab.ingest.opened_file import Contents, Format, Request, by_copying
from regretlab.messages.wording import counted
from regretlab.settings.slates import POSITION, SLATE
from regretlab.warehouse.database import Database

Json = dict[str, Any]

NO_ROUND = dict.fromkeys(("action", "available", "reward", "propensity", "weight", "id"))
# In lower case, the fields of an event that become those columns, clash with them or only add bulk.
CONSUMED = {
    *("a", "p", "o", "c", "pdrop", "_outcomes", "_labelindex", "_label_action"),
    *("_label_cost", "_original_label_cost", "_label_probability", *NO_ROUND),
}
ROLES = {"available": "available", "weight": "weight", "id": "id"}
ACTION_NAMESPACES = ("i", "action", "taction")  # an id in any other may be, say, the author's
GENERATED_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class _BadEventError(Exception):
    """Says what is wrong with a line, in words that follow its number."""


def _copy(db: Database, file: InputFile, request: Request, target: Path) -> Contents:
    log = _DecisionLog(file)
    copied = copy_json(db, file, log.rows(), request, target)
    if not log.imitated:
        return copied
    first, last = min(log.imitated_at, default=None), max(log.imitated_at, default=None)
    when, remedy = "", "Leave them out"
    if first is not None and last is not None:
        start, end = (to_local(tick, UTC) for tick in (first, last))
        when = f", from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"
        remedy += f" with --since {end + timedelta(seconds=1):%Y-%m-%dT%H:%M:%S}Z"
    warning = (
        f"{file.location} has at least {counted(log.imitated, 'round')} from apprentice mode{when}."
        " The baseline action was then shown whatever the log says was chosen, so their rewards"
        f" say nothing of the logged actions. {remedy}."
    )
    return replace(copied, warnings=[(warning, first, last)])


class _DecisionLog:
    """Turns each line into rows, and finds the stretch that was logged in apprentice mode.

    Only a round whose two costs differ shows that mode, so all between two such rounds count.
    """

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._rounds_since_imitation = 0
        self.imitated = 0
        self.imitated_at: list[int] = []  # the first and the last tick

    def rows(self) -> Iterator[JsonRow]:
        number, has_json = 0, False
        for number, line in numbered_lines(self._file):
            has_json = has_json or line.lstrip().startswith(("{", "["))
            try:
                rounds = self._rounds(number, line.strip())
            except (json.JSONDecodeError, RecursionError):
                yield number, "{}", NOT_AN_OBJECT, False
            except _BadEventError as error:
                yield number, "{}", str(error), False
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                yield number, "{}", "is not a DSJSON event whose actions are in c._multi", False
            else:
                for position, one in enumerate(rounds, 1):
                    if one:  # a plain event is a slate of one
                        one[SLATE] = f"{self._file.location}:{number}"
                        one[POSITION] = position
                    yield number, json.dumps(one or NO_ROUND, ensure_ascii=False), None, not one
        if number and not has_json:  # or every line would be filtered as a checkpoint
            raise InputError(f"{self._file.location} has no line of DSJSON. Leave it out.")

    def _rounds(self, number: int, line: str) -> list[Json | None]:
        """None stands for what is no round: a checkpoint, a stray reward, a decision not shown."""
        # Neither the tail of a line that was cut, nor an array of events, is a checkpoint.
        if not (line.startswith("{") or line.endswith("}") or '"_label_cost"' in line):
            return [None]
        event = json.loads(line)
        if not isinstance(event, dict):
            raise _BadEventError(NOT_AN_OBJECT)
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
        self._note_imitation([label for choice, label in choices if choice], shared)
        return [choice and shared | choice | _reward(label) for choice, label in choices]

    def _note_imitation(self, labels: list[Json], shared: Json) -> None:
        self._rounds_since_imitation += len(labels)
        if all(one.get("_label_cost") in (None, _cost(one)) for one in labels):
            return
        self.imitated += self._rounds_since_imitation if self.imitated else len(labels)
        self._rounds_since_imitation = 0
        with suppress(ValueError, TypeError):  # the scan rejects a time that cannot be read
            ticks = [
                *self.imitated_at,
                to_tick(datetime.fromisoformat(shared.get("Timestamp", ""))),
            ]
            self.imitated_at = [min(ticks), max(ticks)]


def _cost(label: Json) -> Any:
    return label.get("_original_label_cost", label.get("_label_cost"))


def _reward(label: Json) -> Json:
    cost = _cost(label)
    return {"reward": None if cost is None else 0 - float(cost)}


def _choices(event: Json) -> Iterator[tuple[Json | None, Json]]:
    """The columns of each choice, and the object that holds its cost."""
    actions = _identities(event["c"].get("_multi", ()))
    event_id = event.get("EventId")
    if "_outcomes" not in event:
        ranked = [int(position) - 1 for position in event["a"]]
        if -1 in ranked:
            raise _BadEventError("has a 0 in `a`, where DSJSON counts from 1. Add 1 to each of `a`")
        choice = _choice(actions, ranked, event.get("p"))
        yield choice and choice | _labelled(event, actions, ranked) | {"id": event_id}, event
    for index, outcome in enumerate(event.get("_outcomes", ())):
        slot = _slot_name(event["c"].get("_slots") or (), index, outcome)
        own = {"slot": slot, "id": None if event_id is None else f"{event_id}/{index}"}
        choice = _choice(actions, list(map(int, outcome["_a"])), outcome.get("_p"))
        yield choice and choice | own, outcome


def _choice(actions: list[str], ranked: list[int], chances: list[float] | None) -> Json | None:
    """`ranked` has positions from 0, the chosen one first."""
    if not ranked:
        return None
    offered = [_name(actions, position) for position in ranked]
    return {
        "action": offered[0],
        "available": sorted(set(offered)),
        "propensity": chances[0] if chances else None,
    }


def _labelled(event: Json, actions: list[str], ranked: list[int]) -> Json:
    """The cost belongs to the action that the label names, which need not be the first of `a`."""
    position, number = event.get("_labelIndex"), event.get("_label_Action")
    if position is None:
        position = int(number) - 1 if number else ranked[0]
    chances = dict(zip(ranked, event.get("p") or (), strict=False))
    listed, stated = chances.get(int(position)), event.get("_label_probability")
    # Where the label is not first, `p` may not be in the order of `a` either.
    preferred = (listed, stated) if int(position) == ranked[0] else (stated, listed)
    chance = next((one for one in preferred if one is not None), None)
    return {"action": _name(actions, int(position)), "propensity": chance}


def _name(actions: list[str], position: int) -> str:
    """A log with a fixed set of actions only numbers them."""
    if position < 0 or position >= len(actions) > 0:
        raise _BadEventError(f"names an action that is not among the {len(actions)} of c._multi")
    return actions[position] if actions else str(position + 1)


def _slot_name(slots: Sequence[Json], index: int, outcome: Json) -> str:
    """The client makes up a new id for an unnamed slot in every event, which names nothing."""
    name = str((slots[index] if index < len(slots) else outcome).get("_id") or "")
    is_made_up = index >= len(slots) and GENERATED_ID.match(name)
    return name if name and not is_made_up else str(index)


def _identities(actions: Sequence[Json]) -> list[str]:
    """Positions change from one event to the next, so they cannot name an action."""
    names = [_own_name(action) or _as_text(action) for action in actions]
    if len(set(names)) < len(names) and len(set(names)) < len(set(map(_as_text, actions))):
        return list(map(_as_text, actions))  # what unlike actions share is no name
    return names


def _own_name(action: Json) -> str | None:
    spaces = (_unwrapped(one) for key, one in action.items() if key.lower() in ACTION_NAMESPACES)
    ids = (one.get("id", one.get("Id")) for one in spaces if isinstance(one, dict))
    names = chain([action.get("_tag")], ids, [action.get("id")])
    return next((str(name) for name in names if name not in (None, "")), None)


def _as_text(action: Json) -> str:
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
