"""Small logs whose answers are known, and a reader for the pages made from them."""

import html
import re

import numpy as np

from tests.support import MU, day, write_parquet

HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=//example.invalid/x onerror=alert(1)>",
    "$x$ #panic() *b*",
    "_leading",
    "=cmd",
    "推荐位置",
    'it\'s "so" {{ 7*7 }}',
    "long" * 100,
]
# Each visible row's cells: the exact value where there is one, and otherwise the text.
SHOWN_ROWS = """rows => rows.filter(row => row.checkVisibility()).map(row => [...row.cells].map(
    cell => cell.dataset.exact ? Number(cell.dataset.exact) : cell.firstChild?.textContent))"""


def plays(policy, counts, mu=MU, days=(0,), **columns):
    """Each day, `counts[context, action]` rounds whose reward is exactly μ."""
    return [
        {"timestamp": day(number, 12), "policy": policy, "context": context, "action": action}
        | {"reward": mu[context, action], **columns}
        for number in days
        for (context, action), count in counts.items()
        for _ in range(count)
    ]


def mistakes(in_a, in_b):
    """Each costs 0.6, and a day has 200 rounds."""
    counts = {("A", "a2"): in_a, ("B", "a1"): in_b}
    return counts | {("A", "a1"): 100 - in_a, ("B", "a2"): 100 - in_b}


def in_segment(name, times, wrong, usual=20, days=16):
    """The control errs in 50 of a day's 200 rounds, and the other in `wrong` by day."""
    rows = plays("old", mistakes(0, 50), days=range(days), segment=name)
    for at in range(days):
        rows += plays("new", mistakes(0, wrong.get(at, usual)), days=[at], segment=name)
    return rows * times


def answers_on(scan, tmp_path, rows):
    log = write_parquet(tmp_path / "l.parquet", rows)
    return scan(log, "--window=1d", "--control=old").answers


def at_hour(hour, rows):
    return [row | {"timestamp": row["timestamp"].replace(hour=hour)} for row in rows]


def hostile_log():
    """Every label serves as a policy, a segment, a context and an action. Returns rows and μ."""
    mu = {(c, a): 0.1 * (1 + n) for c in HOSTILE for n, a in enumerate(HOSTILE)}
    rows = [
        row
        for label in HOSTILE
        for segment in HOSTILE
        for row in plays(label, {(c, label): 1 for c in HOSTILE}, mu, range(4), segment=segment)
    ]
    return rows, mu


def source(job, name="report.html"):
    return (job.folder / name).read_text(encoding="utf-8")


def text(markup):
    joined = re.sub(r'<wbr>|<span class="option">([^<]*)</span>', r"\1", markup)
    visible = re.sub(r"<(style|script|template)\b.*?</\1>|<[^>]*>", " ", joined, flags=re.DOTALL)
    return " ".join(html.unescape(visible).split())


def first_screen(job):
    assert job.exit_code == 0, job.stderr
    return text(source(job).partition("</header>")[0])


def section(job, name):
    return re.search(rf'<section id="{name}".*?</section>', source(job), re.DOTALL)[0]


def clicks(policy, counts, mu, seed, **columns):
    """As `plays`, but each reward is 1 with probability μ."""
    rng = np.random.default_rng(seed)
    rows = plays(policy, counts, mu, **columns)
    return [row | {"reward": float(rng.random() < row["reward"])} for row in rows]
