"""From parsed rows to the blocks that the cache keeps. Text is handled once a value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pyarrow as pa

from regretlab.domain.log import Log
from regretlab.rounds.blocks import Block, joined, summed
from regretlab.rounds.keys import Column, Groups, constant, is_constant, narrowed, take
from regretlab.rounds.offers import Offers
from regretlab.rounds.slates import NO_TIME, arranged, ordered_ids
from regretlab.rounds.sums import COUNTS, FACTORS, METRICS, PLAY_SUMS, WEIGHT, sums_over
from regretlab.rounds.totals import View
from regretlab.scan.columns import OF_A_ROUND

Coded = tuple[Column, pa.Array]  # a code for each row, and the text of each code
Columns = dict[str, Column]

INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
LABELS = ("VARCHAR", "BOOLEAN", *INTEGERS)  # Arrow writes these as text just as DuckDB does
MEASURES = (WEIGHT, "reward", "propensity", "mu", "mu_star", *METRICS, *FACTORS)
OF_SCORES = ("mu", "mu_star", "best_spelling", "score_band")
OFFERED_KEYS = (
    *("group_code", "context_code", "slice_code", "fault"),
    *("has_propensity", "offer_size", "offered_id"),
)
BIN_KEYS = ("group_code", "slice_code", "fault", "bin_id")
HOUR_KEYS = ("group_code", "slice_code", "fault", "hour")
BLOCK_ROWS, BLOCK_ITEMS = 1 << 20, 1 << 21  # the most of each in a block; items are those of lists
STREAMED_ROWS = 8192
LEAST_SHRINKING = 3  # a row of sums is about that much wider than a round
TRIAL_ROWS = 20_000
FEW_COMBINATIONS = 4096


def label_columns(log: Log) -> dict[str, list[str]]:
    """By column of codes, the columns of text that it stands for."""
    return {
        "group_code": log.group_keys,
        "context_code": log.keys["context"],
        "action_code": log.keys["action"],
        "slice_code": ["slice"],
    }


def coded(values: pa.Array) -> Coded:
    encoded = values.dictionary_encode(null_encoding="encode")
    return encoded.indices.to_numpy(), encoded.dictionary


def coded_without_nulls(array: pa.Array) -> tuple[Column, pa.Array, Column]:
    """A code for each value, the text of each code, and the places of the nulls."""
    missing = np.empty(0, np.intp)
    if array.null_count:
        missing = np.flatnonzero(array.is_null().to_numpy(zero_copy_only=False))
    if not pa.types.is_dictionary(array.type) or array.null_count == len(array):
        codes, values = coded(array.cast(getattr(array.type, "value_type", array.type)))
    else:
        indices = array.indices.fill_null(0) if array.null_count else array.indices
        codes, values = indices.to_numpy(), array.dictionary
    values.validate(full=True)  # text that is not UTF-8 is SQL's to explain
    return codes, values.cast(pa.string()), missing


def as_doubles(array: pa.Array) -> Column:
    numbers: Column = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return numbers


def as_clicks(rewards: Column) -> Column:
    """Integers if all are 0 or 1."""
    clicked = rewards == 1
    return clicked.view(np.int8) if np.array_equal(clicked, rewards != 0) else rewards


def block_of(
    log: Log,
    labels: Mapping[str, Coded],
    columns: Mapping[str, Column],
    offers: Offers | None = None,
    offered: pa.Array | None = None,
) -> Block:
    """`offered` is the text of the codes in `offers`, and in the column `best_spelling`."""
    codes, spellings = {}, {}
    for name, parts in label_columns(log).items():
        if parts[0] in labels:
            codes[name], values = _combined([labels[part] for part in parts])
            spellings[name] = pa.StructArray.from_arrays(values, parts)
    if offered is not None:
        spellings["offered_id"] = pa.StructArray.from_arrays([offered], ["spelling"])
    return Block(codes | dict(columns), offers, spellings)


def blocks_from_arrow(log: Log, stream: Iterable[pa.RecordBatch]) -> Iterator[Block]:
    """From the result of sql/2_scan/batch_rounds.sql, or from sums over it."""
    held, rows, items = [], 0, 0
    for part in stream:
        held.append(part)
        rows += len(part)
        items += len(part["offer"].values) if "offer" in part.schema.names else 0
        if rows >= BLOCK_ROWS or items >= BLOCK_ITEMS:
            yield _from_arrow(log, pa.concat_batches(held))
            held, rows, items = [], 0, 0
    if rows:
        yield _from_arrow(log, pa.concat_batches(held))


def _from_arrow(log: Log, rows: pa.RecordBatch) -> Block:
    arrays = dict(zip(rows.schema.names, rows.columns, strict=True))
    labels = {name: coded(arrays.pop(name)) for name in [*log.all_keys, "slice"] if name in arrays}
    lists, scores, texts = arrays.pop("offer", None), arrays.pop("offer_scores", None), {}
    if lists is not None:
        texts["offers"] = lists.flatten()
    texts |= {name: arrays.pop(name) for name in ("best_spelling", "offered_id") if name in arrays}
    columns = {name: array.to_numpy(zero_copy_only=False) for name, array in arrays.items()}
    if "reward" in columns:
        columns["reward"] = as_clicks(columns["reward"])
    if not texts:
        return block_of(log, labels, columns)
    codes, offered = coded(pa.concat_arrays(text.cast(pa.string()) for text in texts.values()))
    ends = np.cumsum([len(text) for text in texts.values()])
    columns |= zip(texts, np.split(narrowed(codes, len(offered)), ends[:-1]), strict=True)
    offers = None
    if lists is not None:
        offers = Offers.of_sizes(
            lists.value_lengths().fill_null(0).to_numpy(), columns.pop("offers")
        )
    if offers and scores is not None:
        offers = replace(offers, scores=as_doubles(scores.flatten()))
    return block_of(log, labels, columns, offers, offered)


def to_store(rounds: Block) -> Iterator[tuple[str, Block]]:
    """By kind. `rounds` serve most questions, so `offers` and the unmerged `units` are apart.

    The others are counts.
    """
    if rounds.offers:
        rounds = rounds.plus(offer_size=View(rounds, OF_A_ROUND)["offer_size"])
    if bins := [name for name in rounds.columns if name.startswith("bin_")]:
        yield "bins", _counted_in(bins, rounds)
        rounds = rounds.without(*bins)
    if "hour" in rounds.columns:
        counts = View(rounds, {}).total(HOUR_KEYS, rounds.distinct(["rounds", "weight"]))
        yield "hours", _spelled_like(rounds, counts)
        rounds = rounds.without("hour")
    if "slate" in rounds.columns:
        yield from _of_slates(rounds)
        return
    rounds = replace(rounds, offers=rounds.offers and replace(rounds.offers, scores=None))
    if "unit" in rounds.columns:
        yield "units", rounds
        rounds = rounds.without("unit")
    yield "rounds", merged(replace(rounds, offers=None))
    if rounds.offers:
        rounds = _with_equal_offers_merged(rounds.without(*OF_SCORES))
        yield "offers", rounds
        counts = View(rounds, OF_A_ROUND).total(OFFERED_KEYS, rounds.distinct(COUNTS))
        yield "offered", replace(counts, spellings=rounds.spellings)


def _of_slates(rounds: Block) -> Iterator[tuple[str, Block]]:
    """Never merged. The ordered ids in `slates` show which slates another block has too."""
    ticks = rounds.spellings["slice_code"].field("slice").fill_null(NO_TIME).to_numpy()
    rounds = arranged(rounds.without("mu_star", "best_spelling", "offer_size"), ticks)
    yield "rounds", rounds
    yield "slates", Block({"slate": ordered_ids(rounds)})


def merged(rounds: Block) -> Block:
    """With the rounds that are alike added up, unless that would save nothing."""
    view, own = View(rounds, OF_A_ROUND), rounds.columns
    keys = {name: own[name] for name in own if name not in MEASURES}
    groups = Groups([*keys.values()], len(rounds))
    if len(groups) * LEAST_SHRINKING > len(rounds):
        return rounds
    metrics = [name for name in METRICS if name in own]
    sums = sums_over(propensities="propensity" in own, scores="mu" in own, metrics=metrics)
    sums = tuple(rounds.distinct(sums))
    member = {"member": np.arange(len(rounds))} if rounds.offers else {}
    if "propensity" in own:
        view, keys, member = _by_propensity(view, keys, member, groups, sums)
        groups = Groups([*keys.values()], len(view.block))
        if len(groups) * LEAST_SHRINKING > len(rounds):
            return rounds
    total = summed(keys | member, view.terms(sums), groups)
    offers = rounds.offers and rounds.offers.take(total["member"])
    return Block(total.without("member").columns, offers, rounds.spellings)


def _by_propensity(
    view: View, keys: Columns, member: Columns, groups: Groups, sums: Sequence[str]
) -> tuple[View, Columns, Columns]:
    """The groups parted by propensity and partly added up, their keys, and a member of each.

    It is a second step, since each key multiplies the slots that a wide log needs.
    """
    own = view.block.columns
    finer = {name: view[name] for name in ("has_propensity", "propensity_tenths")}
    # While a reward of 0 or 1 is a key too, its sums can wait for the far shorter result.
    click = {name: own[name] for name in own.keys() & {"reward"} if own[name].dtype.kind == "i"}
    first = (name for name in sums if click.keys().isdisjoint(FACTORS.get(name, ())))
    by = {"group": groups.place} | finer | click
    parted = summed(by | member, view.terms(first), Groups([*by.values()], len(view.block)))
    keys = {name: take(groups.of(key), parted["group"]) for name, key in keys.items()}
    keys |= {name: parted[name] for name in finer}
    return View(parted, {}), keys, {name: parted[name] for name in member}


def bin_sums(*, propensities: bool, lists: bool) -> tuple[str, ...]:
    """The mix verdict counts the rounds in a feature's bins, and the audit weighs them."""
    return (*COUNTS, *(PLAY_SUMS + ("choices",) * lists) * propensities)


def _counted_in(bins: Sequence[str], rounds: Block) -> Block:
    """By BIN_KEYS and the action. No two features have a bin of the same id."""
    view, size = View(rounds, OF_A_ROUND), len(rounds)
    keys = {name: view[name] for name in (*BIN_KEYS[:-1], "action_code", "has_propensity")}
    sums = bin_sums(propensities="propensity" in rounds.columns, lists=bool(rounds.offers))
    alike, terms = Groups([*keys.values()], size), view.terms(rounds.distinct(sums))
    place = narrowed(alike.place, len(alike))
    each = ({"alike": place, "bin_id": rounds[name]} for name in bins)
    counts = joined([summed(by, terms, Groups([*by.values()], size)) for by in each])
    own = {name: take(alike.of(key), counts["alike"]) for name, key in keys.items()}
    return _spelled_like(rounds, counts.without("alike").plus(**own))


def _spelled_like(rounds: Block, counts: Block) -> Block:
    own = {key: text for key, text in rounds.spellings.items() if key in counts.columns}
    return replace(counts, spellings=own)


def _with_equal_offers_merged(rounds: Block) -> Block:
    assert rounds.offers
    trial = rounds.offers.take(np.arange(min(len(rounds), TRIAL_ROWS))).signatures()
    if len(Groups([trial], trial.size)) * LEAST_SHRINKING > trial.size:
        return rounds
    return merged(rounds.plus(signature=rounds.offers.signatures())).without("signature")


def _combined(parts: Sequence[Coded]) -> tuple[Column, list[pa.Array]]:
    """One code for several columns, and each column's text for it."""
    sizes, rows = [len(values) for _, values in parts], parts[0][0].size
    if len(parts) == 1:
        codes, chosen = parts[0][0], [np.arange(sizes[0])]
    elif prod(sizes) <= FEW_COMBINATIONS:
        codes, chosen = constant(0, rows), list(np.unravel_index(np.arange(prod(sizes)), sizes))
        for (own, _), size in zip(parts, sizes, strict=True):
            own = narrowed(own, prod(sizes))
            codes = own if is_constant(codes) and not codes[0] else codes * size + own
    else:
        groups = Groups([own for own, _ in parts], rows)
        codes, chosen = groups.place, [groups.of(own) for own, _ in parts]
    values = [text.take(np.array(picks)) for (_, text), picks in zip(parts, chosen, strict=True)]
    return narrowed(codes, len(values[0])), values
