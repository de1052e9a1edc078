"""Random production logs, and what a plain loop over their rows says regretlab should find."""

import csv
import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.support import day, write_parquet

CONTEXTS, ACTIONS, POLICIES = ["home", "cart"], ["red", "green", "blue", "grey"], ["p", "q"]
WINDOW = timedelta(hours=12)
SKEW = timedelta(minutes=5)
FEATURES = ("available", "catalogue", "scores", "weight", "rewards")
# action, context (None for all), valid_from, valid_until
CATALOGUE = [
    ("red", None, None, None),
    ("green", None, None, day(1, 7)),
    ("green", None, day(2), None),
    ("blue", "home", day(0, 13), None),
    ("grey", None, None, day(2, 5)),
]


def in_catalogue(action, row):
    return any(
        action == name
        and context in (None, row["context"])
        and (start or datetime.min) <= row["timestamp"] < (until or datetime.max)
        for name, context, start, until in CATALOGUE
    )


def write_rows(path, rows):
    """In the format that the suffix names. In CSV, lists and maps are JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        return write_parquet(path, rows)
    with path.open("w", newline="", encoding="utf-8") as stream:
        if path.suffix == ".jsonl":
            stream.writelines(json.dumps(row, default=str) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            writer.writerows(
                {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
                for row in rows
            )
    return path


@dataclass
class World:
    """A log of three days with the given FEATURES."""

    features: set
    seed: int = 0
    size: int = 300
    combine: str = "sum"
    changes: list = field(default_factory=list)  # the starts of stationary periods
    rows: list = field(default_factory=list)
    rewards: list = field(default_factory=list)

    def __post_init__(self):
        chance = random.Random(self.seed)
        self.mu = {(c, a): chance.randrange(1, 20) / 20 for c in CONTEXTS for a in ACTIONS}
        for number in range(self.size):
            row = {
                "event": number,
                "timestamp": day(0) + timedelta(seconds=number * 3 * 86400 // self.size),
                "policy": chance.choice(POLICIES),
                "context": chance.choice(CONTEXTS),
                "device": chance.choice(["phone", "desk"]),
                "times": chance.choice([1, 2.5, 10]),
            }
            row["shown"] = ["red", *chance.sample(ACTIONS[1:], chance.randrange(4))]
            chance.shuffle(row["shown"])
            scores = {action: chance.randrange(1, 20) / 20 for action in row["shown"]}
            row["model"] = list(scores.values()) if "available" in self.features else scores
            row["action"] = chance.choice(self.offer(row))
            row["reward"] = float(chance.random() < self.means(row)[row["action"]])
            self.rows.append(row)
            for _ in range(chance.choice([0, 0, 1, 1, 2])):
                minutes = chance.choice([-60, -5, 0, 3, 90, 600, 719, 720, 900])
                arrived = row["timestamp"] + timedelta(minutes=minutes)
                self.rewards.append(
                    {"event": number, "timestamp": arrived, "reward": chance.random() / 2}
                )
        self.rewards = [one for one in self.rewards if one["timestamp"] < day(3, 1)]
        self.rewards.append({"event": 10**6, "timestamp": day(1), "reward": 0.5})
        self.newest = max(one["timestamp"] for one in (*self.rows, *self.rewards))

    def offer(self, row):
        offer = row["shown"] if self.features & {"available", "scores"} else ACTIONS
        return [a for a in offer if "catalogue" not in self.features or in_catalogue(a, row)]

    def means(self, row):
        if "scores" not in self.features:
            return {action: self.mu[row["context"], action] for action in ACTIONS}
        listed = isinstance(row["model"], list)
        return dict(zip(row["shown"], row["model"], strict=True)) if listed else row["model"]

    def write(self, folder, suffix="parquet"):
        """Writes the files, a day each, and returns the arguments that name them."""
        tables = {"logs": self.rows} | (
            {"rewards": self.rewards} if "rewards" in self.features else {}
        )
        for name, rows in tables.items():
            for date in {row["timestamp"].date() for row in rows}:
                own = [row for row in rows if row["timestamp"].date() == date]
                write_rows(folder / name / f"{date}.{suffix}", own)
        names = ("action", "context", "valid_from", "valid_until")
        write_rows(folder / "catalogue.csv", [dict(zip(names, e, strict=True)) for e in CATALOGUE])
        means = [{"context": c, "action": a, "mu": mu} for (c, a), mu in self.mu.items()]
        write_rows(folder / "mu.csv", means)
        options = {
            "available": ["--available", "shown"],
            "catalogue": ["--catalogue", folder / "catalogue.csv"],
            "scores": ["--scores", "model"],
            "weight": ["--weight", "times"],
            "rewards": [
                *("--rewards", folder / "rewards", "--id", "event", "--reward-window", "12h"),
                *("--reward-combine", self.combine),
            ],
        }
        oracle = [] if "scores" in self.features else ["--oracle", folder / "mu.csv"]
        chosen = [word for name in sorted(self.features) for word in options[name]]
        return [folder / "logs", *oracle, *chosen, "--warn", "stationarity"]

    def is_pending(self, row):
        return "rewards" in self.features and row["timestamp"] + WINDOW > self.newest

    def outcome(self, reward):
        if reward["event"] >= len(self.rows):
            return "unmatched"
        row = self.rows[reward["event"]]
        delay = reward["timestamp"] - row["timestamp"]
        if self.is_pending(row):
            return "pending"
        return "early" if delay < -SKEW else "late" if delay >= WINDOW else "joined"

    def scored(self):
        """The rounds as the table `rounds` should have them."""
        joined = defaultdict(list)
        for one in sorted(self.rewards, key=lambda one: one["timestamp"]):
            if "rewards" in self.features and self.outcome(one) == "joined":
                joined[one["event"]].append(one["reward"])
        combine = {"sum": sum, "max": max, "first": lambda values: values[0]}[self.combine]
        for row in (row for row in self.rows if not self.is_pending(row)):
            means = self.means(row)
            best = max(means[action] for action in self.offer(row))
            reward = (
                combine(joined[row["event"]] or [0])
                if "rewards" in self.features
                else row["reward"]
            )
            weight = row["times"] if "weight" in self.features else 1
            row["period"] = sum(start <= row["timestamp"] for start in self.changes)
            yield row | {"reward": reward, "weight": weight, "gap": best - means[row["action"]]}

    def total(self, value, *keys):
        sums = Counter()
        for row in self.scored():
            key = tuple(row[name] for name in keys)
            sums[key if keys[1:] else key[0]] += row["weight"] * value(row)
        return dict(sums)
