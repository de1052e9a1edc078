"""Rewards find their rounds by id, by user and time, and by action, as a plain loop says."""

import random
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from itertools import product

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from regretlab.domain.rewards import feed_clock
from regretlab.scan import hashed_keys, pending, reward_rows, text_hashes
from regretlab.warehouse.database import Database
from regretlab.warehouse.templates import ENVIRONMENT
from tests.engines.support import assert_same_rounds
from tests.parsing import scanned
from tests.production import write_rows
from tests.support import day, write_parquet

WINDOW = timedelta(hours=6)
JOINED = "SELECT file, file_row, joined_reward FROM {} JOIN {} USING (path)"


@dataclass
class Shop:
    """Three days on a grid of minutes, so that rounds and purchases often share a time."""

    seed: int
    by_item: bool = False
    combine: str = "sum"

    def __post_init__(self):
        chance = random.Random(self.seed)

        def event(users):
            return {
                "timestamp": day(0) + timedelta(minutes=30 * chance.randrange(144)),
                "user": f"u{chance.randrange(users)}",
                "action": chance.choice(["a1", "a2"]),
            }

        self.rounds = [event(30) | {"staff": chance.random() < 0.1} for _ in range(400)]
        self.purchases = [event(33) | {"reward": chance.randrange(1, 9) / 64} for _ in range(300)]
        self.places = {}  # by event, its file and row
        for number, row in enumerate(self.rounds):
            row["event"] = number

    def write(self, folder):
        for name, rows in (("logs", self.rounds), ("rewards", self.purchases)):
            for date in {row["timestamp"].date() for row in rows}:
                own = [row for row in rows if row["timestamp"].date() == date]
                write_parquet(folder / name / f"{date}.parquet", own)
                for number, row in enumerate(own if name == "logs" else [], 1):
                    self.places[row["event"]] = (str(folder / name / f"{date}.parquet"), number)
        return {
            "logs": folder / "logs",
            "rewards": [folder / "rewards"],
            "where": "NOT staff",
            "unit": "user",
            "reward_unit": "user",
            "reward_window": "6h",
            "reward_action": "action" if self.by_item else None,
            "reward_combine": self.combine,
        }

    def expected(self):
        """The rows by outcome, the contested rows, and each round's reward."""
        newest = max(row["timestamp"] for row in self.rounds + self.purchases)
        outcomes, contested, earned = Counter(), 0, defaultdict(list)
        for one in sorted(self.purchases, key=lambda one: one["timestamp"]):
            keys, time = ("user", "action")[: 1 + self.by_item], one["timestamp"]
            own = [row for row in self.rounds if all(row[key] == one[key] for key in keys)]
            own.sort(key=lambda row: (row["timestamp"], not row["staff"], row["event"]))
            before = [row for row in own if row["timestamp"] <= time]
            if not own:
                outcome = "unmatched"
            elif (row := before[-1] if before else own[0])["staff"]:
                outcome = "filtered"
            elif row["timestamp"] + WINDOW > newest:
                outcome = "pending"
            elif not before or time - row["timestamp"] >= WINDOW:
                outcome = "late" if before else "early"
            else:
                outcome = "joined"
                earned[self.places[row["event"]]].append(one["reward"])
                contested += sum(time - row["timestamp"] < WINDOW for row in before) > 1
            outcomes[outcome] += 1
        combine = {"sum": sum, "max": max, "first": lambda values: values[0]}[self.combine]
        return outcomes, contested, {place: combine(own) for place, own in earned.items()}


def joined(folder, **options):
    """As `Shop.expected`."""
    with scanned(folder, **options) as graph:
        db = graph.reader()
        accounts = db.rows("reward_accounting")
        sql = JOINED.format(graph.table("round_rewards"), graph.table("log_files"))
        earned = {(file, row): reward for file, row, reward in db.connection.sql(sql).fetchall()}
    outcomes = +Counter({row["outcome"]: row["reward_rows"] for row in accounts})
    return outcomes, sum(row["contested_rows"] for row in accounts), earned


@pytest.mark.parametrize(
    "shop", [Shop(0), Shop(1, by_item=True, combine="max"), Shop(2, combine="first")]
)
def test_a_purchase_goes_to_its_users_latest_round(tmp_path, monkeypatch, engine, shop):
    for name, value in {"SHARE_ROWS": 200, "CHUNK_ROWS": 32, "CHUNKS_A_BLOCK": 2}.items():
        monkeypatch.setattr(hashed_keys, name, value)
    monkeypatch.setattr(reward_rows, "MERGED_ROWS", 20)
    monkeypatch.setattr(pending, "TELLING_TICKS", 20)
    options = shop.write(tmp_path)
    if shop.by_item:  # a second delivery of a day must not take its rewards
        again = [row for row in shop.rounds if row["timestamp"] < day(1) and not row["staff"]]
        write_parquet(tmp_path / "logs" / "again.parquet", again)
        options["id"] = "event"
    expected = shop.expected()
    assert set(expected[0]) == {"joined", "late", "early", "pending", "filtered", "unmatched"}
    assert joined(tmp_path / "out", engine=engine, **options) == expected


def test_a_night_opens_only_new_files_and_equals_a_fresh_run(tmp_path, monkeypatch):
    shop = Shop(6)
    options = shop.write(tmp_path)
    last = tmp_path / "logs" / "2026-03-04.parquet"
    last.rename(tmp_path / "held")
    joined(tmp_path / "out", **options)
    (tmp_path / "held").rename(last)
    first = next(row for row in shop.rounds if row["timestamp"] < day(1) and not row["staff"])
    late = {key: first[key] for key in ("timestamp", "user", "action")} | {"reward": 1 / 128}
    shop.purchases.append(late)
    write_parquet(tmp_path / "rewards" / "late.parquet", [late])
    opened, write = [], hashed_keys.write_keys

    def watched(db, reader, query, table, files, *others, **named):
        opened.extend(file.location for file in files)
        return write(db, reader, query, table, files, *others, **named)

    monkeypatch.setattr(hashed_keys, "write_keys", watched)
    assert joined(tmp_path / "out", **options) == shop.expected()
    assert opened == [str(tmp_path / "rewards" / "late.parquet"), str(last)]


def test_a_click_names_its_slate_and_its_item(tmp_path):
    rows = [
        {"t": slate, "request": f"r{slate}", "position": place, "action": action}
        for slate in range(3)
        for place, action in enumerate(["7", "8"])
    ]
    log = str(write_parquet(tmp_path / "log.parquet", rows))
    (tmp_path / "clicks.csv").write_text("request,item\nr0,8\nr2,7.0\nr2,8\nr1,9\nr1,\n")
    options = {"rewards": [tmp_path / "clicks.csv"], "reward_action": "item"}
    found = joined(tmp_path / "out", logs=log, slate="request", position="position", **options)
    assert found == ({"joined": 3, "unmatched": 2}, 0, {(log, 2): 1, (log, 5): 1, (log, 6): 1})


def test_by_id_a_reward_for_another_item_is_not_the_rounds(tmp_path):
    rows = [{"t": n, "event": n, "action": "a1"} for n in (1, 2)]
    log = str(write_parquet(tmp_path / "log.parquet", rows))
    (tmp_path / "clicks.csv").write_text("event,item\n1,a2\n2,a1\n")
    options = {"rewards": [tmp_path / "clicks.csv"], "reward_action": "item"}
    found = joined(tmp_path / "out", logs=log, id="event", **options)
    assert found == ({"joined": 1, "unmatched": 1}, 0, {(log, 2): 1})


def test_other_events_are_excluded_and_metrics_are_added_up(tmp_path):
    log = write_parquet(tmp_path / "log.parquet", [{"event": n, "action": "a"} for n in range(4)])
    (tmp_path / "events.csv").write_text(
        "event,kind,spent\n0,click,2\n0,click,3\n0,view,50\n1,click,\n2,click,lots\n3,,9\n"
    )
    options = {"rewards": [tmp_path / "events.csv"], "reward_where": "kind = 'click'"}
    options |= {"metric": {"spent": "up"}, "reward_combine": "max"}
    with scanned(tmp_path / "out", logs=log, id="event", **options) as graph:
        db = graph.reader()
        rows = {row["outcome"]: row["reward_rows"] for row in db.rows("reward_accounting")}
        spent = {row["file_row"]: row["joined_metric_0"] for row in db.rows("round_rewards")}
    assert +Counter(rows) == {"joined": 4, "excluded": 2}
    assert spent == approx({1: 5, 2: 0, 3: np.nan}, nan_ok=True)


def test_every_spelling_of_a_uuid_is_one_id(tmp_path, engine):
    ids = [uuid.UUID(int=0xABCDEF << 8 * n) for n in range(5)]
    names = [*map(str, ids), "Case", ids[0].hex.upper()]
    rows = [{"event": name, "action": "a", "reward": 0} for name in names]
    log = str(write_parquet(tmp_path / "log.parquet", rows))
    spelled = [str(ids[0]), str(ids[1]).upper(), ids[2].hex, f" {{{ids[3]}}}", "case"]
    clicks = write_rows(tmp_path / "clicks.csv", [{"event": one} for one in spelled])
    found = joined(tmp_path / "out", logs=log, id="event", rewards=[clicks], engine=engine)
    assert found == ({"joined": 4, "unmatched": 1}, 0, {(log, n): 1 for n in (1, 2, 3, 4)})
    with scanned(tmp_path / "out", logs=log, id="event", engine=engine) as graph:
        assert [row["file_row"] for row in graph.reader().rows("duplicate_rows")] == [7]


def test_ids_that_skip_sql_get_the_keys_that_it_gives():
    chance, db = random.Random(0), Database(duckdb.connect())
    odd = ["True", "FALSE", "true", "007", "+7", "7.0", " 7", "", None, "é", "e\u0301", "0", "u-1"]

    def made(kind):
        one = uuid.UUID(int=chance.getrandbits(128))
        text = [str(one), one.hex, str(one.int % 10**9), str(one.int)[:32], f"{{{one}}}"][kind]
        text = text.upper() if chance.random() < 0.3 else text
        place = chance.randrange(len(text))
        changed = text[:place] + chance.choice("gG-@`0.") + text[place + 1 :]
        return chance.choices([text, changed, chance.choice(odd)], [8, 1, 1])[0]

    shortcuts = 0
    for turn in range(150):
        text = pa.array([made(turn % 5) for _ in range(4)], pa.string())[1:]
        numbers = chance.random() < 0.3
        if (keys := text_hashes.plain_keys(text, numbers)) is not None:
            given = {"spelled": pa.table({"text": text, "place": range(3)})}
            (by_sql,) = db.columns("scan/match_keys", given, numbers=numbers, of_actions=False)
            assert keys.to_pylist() == by_sql.tolist()
            shortcuts += 1
    assert 40 < shortcuts < 110


@pytest.mark.parametrize(
    ("later", "newest", "strays"),
    [
        ([], 990, 0),
        ([1040], 1040, 0),  # within the usual lag
        ([5000], 990, 1),
        ([5000, 5000, 9000], 990, 3),
        (range(5000, 5010), 5009, 0),  # too many to be mistakes
    ],
)
def test_the_clock_of_the_rewards(later, newest, strays):
    ticks = np.unique([*range(0, 1000, 10), *later], return_counts=True)
    clock = feed_clock(*ticks, least_gap=100)
    assert (clock.newest, clock.strays) == (newest, strays)


def test_a_silence_that_is_usual_makes_no_stray():
    nights = np.array([day * 1000 + tick for day in range(5) for tick in range(100)][:401])
    assert feed_clock(nights, np.ones_like(nights), least_gap=100).newest == 4000


@pytest.mark.usefixtures("spark")
def test_both_engines_read_the_same_spellings_of_a_time(tmp_path):
    dates = ["25.10.2026", "2026.10.5", "5 Oct 2026", "05 OCTOBER 2026", "5-oct-2026"]
    dates += ["Oct 5, 2026", "October 5 2026", "31.09.2026", "5.10.26", "5 Okt 2026"]
    times = ["", " 2:30", " 02:59:59", " 02:59:59.25", " 23:60", " 2", " 02:3", " 02:30 IST"]
    texts = list(map("".join, product(dates, times)))
    rows = [{"timestamp": text, "action": text, "reward": 1} for text in texts]
    log = write_parquet(tmp_path / "log.parquet", rows)
    assert assert_same_rounds(tmp_path, logs=log, timezone="Europe/Berlin", window="15min") == 80


def test_the_shortcut_to_an_ids_label_changes_no_label():
    ends = ["", " ", "\t", "\r\n", "\u00a0", "\x01", ".0", "!", "e\u0301"]
    ids = ["".join(parts) for parts in product(ends, ["7", "True", "1234567", "user 12"], ends)]
    macros = ENVIRONMENT.get_template("macros/labels.sql").module
    query = f"SELECT {macros.id_label('id')}, {macros.label('id')} FROM unnest($1) AS ids (id)"
    quick, plain = zip(*duckdb.execute(query, [ids]).fetchall(), strict=True)
    assert quick == plain
    assert plain[ids.index(" 1234567.0")] == "1234567"
