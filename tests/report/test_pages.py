import html
import re
import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

import regretlab
from regretlab.cli import printing
from regretlab.report.charts import HEIGHT, Line, line_chart
from regretlab.report.pages import notebook_summary, write_report
from regretlab.warehouse.published import PublishedRun
from tests.report.scenarios import HOSTILE, first_screen, plays, section, source, text
from tests.support import MU, cli, day, job, write_mu, write_parquet


def test_a_wide_log_gives_a_small_page_that_says_what_it_leaves_out(wide):
    assert len(source(wide).encode()) < 3_000_000
    page = text(source(wide))
    assert "the 8 largest of 300 segments" in page
    assert "the first 7 and the last of 10 policies" in page
    assert "Each point covers 3 windows" in page


def test_the_sql_for_the_rest_gives_as_many_rows_as_the_page_says(wide, demo):
    counted = 0
    for published in (wide, demo):
        queries = re.findall(r'"note rest">(.*?)<code class="sql">(.*?)</code>', source(published))
        for lead, sql in set(queries):
            rows = published.rows(html.unescape(sql))
            if total := re.search(r"shows \d+ of ([\d,]+)", lead):
                assert len(rows) == int(total[1].replace(",", "")), sql
                counted += 1
            assert rows, sql
    assert counted >= 8


def test_labels_stay_text(hostile, blocked):
    summary = notebook_summary(PublishedRun(hostile.folder))
    for page, scripts in ((source(hostile), 1), (source(blocked, "gate.html"), 1), (summary, 0)):
        assert page.count("<script") == page.count("</script") == scripts
        assert "<img" not in page
    shown = text(source(hostile))
    assert all(label in shown for label in HOSTILE[:-1])
    assert HOSTILE[-1] not in shown  # it is cut short


def test_curves_and_versions_are_drawn_where_they_belong(run, tmp_path):
    """Regret is 6, nothing and 3 on three Tokyo days."""
    rows = plays("p", {("A", "a2"): 10}) + plays("p", {("A", "a2"): 5}, days=[2])
    mu = [
        {"context": c, "action": a, "mu": value, "valid_from": start}
        for start in (day(-1), day(2, 6))
        for (c, a), value in MU.items()
    ]
    result = run(
        write_parquet(tmp_path / "log.parquet", rows),
        *("--oracle", write_parquet(tmp_path / "mu.parquet", mu)),
        *("--window=1d", "--timezone=Asia/Tokyo"),
    )
    _, per_round, cumulative = re.findall("<figure.*?</figure>", section(result, "explore"))[:3]
    bands = 'data-exact="(.*?)" data-values="(.*?)"'
    assert re.findall(bands, cumulative) == [("2 Mar", "0:6"), ("3 Mar", "0:6"), ("4 Mar", "0:9")]
    (x1, y1), (x2, y2), (x3, y3) = points(cumulative)
    assert x1 < x2 < x3
    assert y1 == y2 > y3
    assert per_round.count('class="s0"') == 2  # the empty day is a gap, not a zero
    assert f'class="event" d="M{x3} ' in cumulative
    assert "μ2 from 4 Mar 2026 06:00" in text(section(result, "time"))
    assert "2 Mar to 4 Mar 2026" in first_screen(result)
    assert "Times are in Asia/Tokyo" in text(section(result, "explore"))


def points(svg):
    return [(float(x), float(y)) for x, y in re.findall(r"[ML] ([-\d.eE+]+) ([-\d.eE+]+)", svg)]


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.floats(-1e15, 1e15), min_size=1, max_size=5))
def test_a_chart_holds_its_values_and_has_distinct_ticks(values):
    svg = line_chart("", [f"t{n}" for n in range(len(values))], [Line(0, values)]).svg
    assert [-0.1 <= y <= HEIGHT for _, y in points(svg)] == [True] * len(values)
    labels = re.findall(">([^<]+)</text>", svg)
    assert len(set(labels)) == len(labels) >= 3


def test_the_terminal_and_a_notebook_give_the_answers_of_the_page(tmp_path):
    opposite = {pair: 1 - mu for pair, mu in MU.items()}
    rows = plays("good", {("A", "a1"): 100}, opposite) + plays("poor", {("A", "a2"): 100}, opposite)
    log, mu = write_parquet(tmp_path / "log.parquet", rows), write_mu(tmp_path / "mu.parquet")
    printed = " ".join(cli("run", log, "--oracle", mu, "--out", tmp_path / "out").stdout.split())
    folder = regretlab.open_run(tmp_path / "out").folder
    page = (folder / "report.html").read_text(encoding="utf-8")
    answers = page.partition('<div class="answers">')[2].partition("<table")[0]
    lines = [text(line) for line in answers.splitlines() if text(line)]
    assert len(lines) >= 12
    assert "Expected rewards favour ‘good’, but go by these logged ones." in printed
    summary = text(notebook_summary(PublishedRun(folder)))
    assert [line for line in lines if line not in summary] == []
    headlines = [*map(text, re.findall("<h[12]>.*?</h[12]>", answers))]
    assert len(headlines) >= 4
    assert [line for line in headlines if line not in printed] == []


def test_a_table_too_wide_for_the_terminal_keeps_its_words_whole(demo, monkeypatch):
    monkeypatch.setattr(printing, "UNWRAPPED_WIDTH", 60)
    (row,) = demo.rows("FROM regret_by_policy WHERE policy = 'epsilon_greedy'")
    printed = cli("query", demo.folder, "FROM regret_by_policy").stdout
    parts = printed.split("\n\n")
    assert max(map(len, printed.splitlines())) <= 60
    assert len(parts) > 1
    assert all("epsilon_greedy" in part for part in parts)
    assert set(row) <= set(printed.split())


def test_the_report_needs_no_logs(run, tmp_path):
    log = write_parquet(tmp_path / "log.parquet", plays("p", dict.fromkeys(MU, 3)))
    result = run(log, "--rounds", "view")
    log.unlink()
    moved = shutil.copytree(result.folder, tmp_path / "moved")
    (moved / "report.html").unlink()
    write_report(moved)
    assert (moved / "report.html").read_text(encoding="utf-8") == source(result)


def test_a_blocked_run_gets_the_gate_page_alone(run, tmp_path):
    rows = plays("p", {("A", "a2"): 1234})  # a regret of 740.4
    rows[6]["reward"] = 17.0
    result = run(write_parquet(tmp_path / "log.parquet", rows))
    assert {path.name for path in result.folder.iterdir()} == {
        "gate.json",
        "gate.html",
        "suites.json",
        "validations.json",
    }
    page = text(source(result, "gate.html"))
    assert "Blocked: nothing was published." in page
    assert "The check reward_bounds failed" in page
    assert "in a CSV, row 10 is line 11" in page
    assert "log.parquet 7 reward_bounds reward 17.0" in page
    assert "Rows read 1,234 = sound 1,233 + filtered out 0 + rejected 1" in page
    assert not re.search(r"\b(739\.8|740\.4)\b", page)


def test_a_check_that_passes_says_so(tmp_path):
    log = write_parquet(tmp_path / "log.parquet", plays("p", dict.fromkeys(MU, 3)))
    mu = write_mu(tmp_path / "mu.parquet")
    result = job("check", log, "--oracle", mu, "--out", tmp_path / "out")
    assert "The gate would let this through." in text(source(result, "gate.html"))


def test_wrong_bounds_are_the_only_thing_that_a_blocked_page_blames(demo, tmp_path):
    folder = demo.folder.parents[1]
    options = ("--oracle", folder / "mu.parquet", "--reward-bounds", 0, 0.9, "--out", tmp_path)
    printed = cli("run", folder / "logs", *options).output
    (file,) = tmp_path.glob("runs/*/gate.html")
    page = text(file.read_text(encoding="utf-8"))
    opening = page.partition("Where every row went")[0]
    assert "from 0 to 1" in opening
    assert "--reward-bounds 0 1" in opening
    assert "Repair" not in page
    assert "Refit" not in page
    assert "Stationarity" not in printed
