"""Rejects slates whole. A sound one gets its offer and, under scores, its best slate."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from regretlab.checks import Fault
from regretlab.errors import InputError
from regretlab.messages.wording import counted
from regretlab.rounds.best_slates import best_by_scores
from regretlab.rounds.blocks import Block
from regretlab.rounds.keys import Column, constant, narrowed
from regretlab.rounds.offers import Offers
from regretlab.rounds.slates import Flaw, Slates, flawed, with_one_offer
from regretlab.rounds.sums import WEIGHT
from regretlab.rounds.totals import View
from regretlab.scan.labelling import Labeller
from regretlab.scan.plain_offers import score_bands
from regretlab.scan.spellings import Spellings
from regretlab.settings import Settings
from regretlab.warehouse.database import Database

VERDICT = ("slate", "slice_id", "flaw")
STRAY_ZEROS = 0.1  # for each row in position 1


class SlateLabeller(Labeller):
    """`rejected` has the VERDICT of each slate that it has set aside."""

    looks_up = ("context_id", "played_offer")

    def __init__(
        self, db: Database, settings: Settings, spellings: Spellings, folder: Path
    ) -> None:
        super().__init__(db, settings, spellings, folder)
        self.rejected: list[Block] = []
        labels = db.arrays("aggregate/lookup", table="offered_labels", columns=["offered_id"])
        every = narrowed(labels["offered_id"], labels["offered_id"].size)
        self._every_action = Offers.of_sizes(np.array([every.size]), every)
        ids = self._offered_ids
        self._merges_spellings = ids is not None and np.unique(ids).size < ids.size
        self.first_position = _first_position(spellings) if settings.position_effects else 0

    @cached_property
    def effects(self) -> Column:
        """By position."""
        return np.append([np.nan] * self.first_position, self._settings.position_effects)

    def _sound(self, view: View) -> tuple[Column, Block]:
        # A row that was logged twice is set aside, and its slate stands.
        is_repeat = view["fault"] == Fault.duplicates
        ids = {name: narrowed(view[name], int(view[name].max(initial=0))) for name in self.looks_up}
        own = view.block.plus(**ids)
        block = _with_flaws(self._with_offer(own.where(~is_repeat)), self.first_position)
        rejected = np.flatnonzero(block["flaw"])
        self.rejected.append(Block({name: block[name][rejected] for name in VERDICT}))
        fault = np.array(view["fault"])
        rows = np.flatnonzero(~is_repeat)[rejected]
        fault[rows[fault[rows] == 0]] = Fault.slates
        return fault, self._completed(block.where(block["flaw"] == 0).without("flaw"))

    def _with_offer(self, block: Block) -> Block:
        """Labels can merge spellings, and a catalogue gives each row an offer of its own."""
        if block.offers:
            return with_one_offer(block) if self._by_catalogue or self._merges_spellings else block
        offer = constant(np.int32(0), len(block))
        return replace(block.plus(offer=offer), offers=self._every_action)

    def _completed(self, block: Block) -> Block:
        slates = Slates(block)
        rule = block.columns.get("rule_id", block["context_id"])
        block = block.plus(rule_id=slates.of_first(rule), item_band=constant(0, len(block)))
        if not self._settings.scores or not len(block):
            return block
        bounds, effects = self._settings.reward_bounds, self.effects_at(block["position"])
        scored = best_by_scores(block, block["mu"], effects)
        bands = {"item_band": block["score_band"], "score_band": score_bands(scored["mu"], bounds)}
        return block.plus(**scored, **bands)

    def effects_at(self, positions: Column) -> Column:
        if not (stated := self._settings.position_effects):
            return constant(1.0, positions.size)
        if (last := positions.max()) >= self.effects.size:
            raise InputError(
                f"--position-effects has {counted(len(stated), 'number')}, but positions run from"
                f" {self.first_position} to {last}. Give one for each."
            )
        return self.effects.take(positions)


def _first_position(spellings: Spellings) -> int:
    """A few stray zeros must not move every effect by one place."""
    zeros = ones = 0
    for one in spellings.rounds:
        positions = one.read()["position"]
        zeros += int(np.count_nonzero(positions == 0))
        ones += int(np.count_nonzero(positions == 1))
    return int(zeros <= STRAY_ZEROS * ones)


def _with_flaws(block: Block, first_position: int) -> Block:
    """Every row gets the flaw of its slate."""
    slates = Slates(block)
    is_sound = block["fault"] == 0
    block = flawed(block, ~is_sound, Flaw.rejected_row)
    for name, flaw in (("played_offer", Flaw.item_twice), ("position", Flaw.position_twice)):
        twice = np.zeros(len(block), bool)
        twice[np.concatenate(Offers(slates.edges, block[name].clip(0)).repeats())] = True
        twice &= slates.over_all(np.minimum, is_sound)
        block = flawed(block, twice, flaw)
    block = flawed(block, is_sound & (block["position"] < first_position), Flaw.position_zero)
    if WEIGHT in block.columns:  # the best items would go to the positions that were kept
        differs = block[WEIGHT] != slates.of_first(block[WEIGHT])
        block = flawed(block, differs & slates.over_all(np.minimum, is_sound), Flaw.two_weights)
    return block.plus(flaw=slates.over_all(np.maximum, block["flaw"]))
