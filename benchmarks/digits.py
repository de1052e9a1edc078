"""Run regretlab on scikit-learn's handwritten digits, turned into bandit feedback.

A round shows an image, the action is a digit, and the reward is 1 if it is the right one. The best
policy always earns 1, so true regret is known. The images are from the UCI Machine Learning
Repository's Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import polars as pl
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

_EXPLORATION = 0.3
_LOGGED_SHARE = 0.7  # of the images; the others show whether the rules generalise
_DAYS = 8
_LOGGERS = {"uniform": 0, "weak": 15, "strong": 300}  # the images that each is trained on
HEADER = (
    "| Logger | True regret | Estimated regret | Headroom | True gain | On unseen images | Rules |"
    "\n|---|--:|--:|--:|--:|--:|--:|"
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.digits", description=__doc__)
    parser.add_argument("--rounds", type=int, default=40_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(HEADER)
    for logger in _LOGGERS:
        with TemporaryDirectory() as folder:
            cells = _study(logger, options.rounds, options.seed, Path(folder))
        print(f"| {' | '.join(cells)} |", flush=True)


def _study(logger: str, rounds: int, seed: int, folder: Path) -> list[str]:
    rng, digits = np.random.default_rng(seed), load_digits()
    order = rng.permutation(digits.target.size)
    images, labels = pl.DataFrame(digits.data[order], digits.feature_names), digits.target[order]
    policy = _policy(images, labels, _LOGGERS[logger])
    earned = policy[np.arange(labels.size), labels]
    logged = int(_LOGGED_SHARE * labels.size)

    shown = rng.integers(logged, size=rounds)
    action = (policy[shown].cumsum(axis=1) > rng.random((rounds, 1))).argmax(axis=1)
    minutes = np.arange(rounds) * _DAYS * 1440 // rounds
    images[shown].with_columns(
        timestamp=np.datetime64("2026-03-02", "ms") + minutes.astype("timedelta64[m]"),
        action=action,
        reward=(action == labels[shown]).astype(int),
        propensity=policy[shown, action],
    ).write_parquet(folder / "log.parquet")
    warned = _run(folder, images.columns)

    with duckdb.connect(folder / "out/latest/regret.duckdb", read_only=True) as run:
        (estimate,) = run.sql("SELECT avg_regret FROM regret_by_policy").fetchall()[0]
        gain, low, high = run.sql(
            "SELECT gain, gain_low, gain_high FROM headroom_by_policy"
        ).fetchall()[0]
        rules = run.sql("SELECT rule, action FROM suggested_policy WHERE rank = 1").fetchall()
    suggested, rows = earned.copy(), duckdb.from_arrow(images.with_row_index().to_arrow())
    for rule, choice in rules:
        inside = rows.filter(rule).fetchnumpy()["index"]
        suggested[inside] = labels[inside] == int(choice)
    gains = suggested - earned
    return [
        logger,
        f"{1 - earned[:logged].mean():.3f}",
        f"{estimate:.3f}" + "".join(f", `{name}` warns" for name in warned),
        f"{gain:.3f} ({low:.3f} to {high:.3f})",
        f"{gains[:logged].mean():.3f}",
        f"{gains[logged:].mean():.3f}",
        str(len(rules)),
    ]


def _policy(images: pl.DataFrame, labels: np.ndarray, trained_on: int) -> np.ndarray:
    """Each image's chance of each digit, from a classifier that explores."""
    if not trained_on:
        return np.full((labels.size, 10), 0.1)
    pixels = images.to_numpy() / 16
    model = LogisticRegression().fit(pixels[:trained_on], labels[:trained_on])
    return (1 - _EXPLORATION) * np.eye(10)[model.predict(pixels)] + _EXPLORATION / 10


def _run(folder: Path, features: list[str]) -> list[str]:
    """The checks that warned."""
    command = [sys.executable, "-m", "regretlab", "run", "log.parquet", "--estimate-oracle"]
    command += ["--out", "out", "--json", *(f"--feature={name}" for name in features)]
    checks = json.loads(subprocess.check_output(command, cwd=folder))["checks"]
    return [check["name"] for check in checks if check["status"] == "warned"]


if __name__ == "__main__":
    main()
