import html
import re
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regretlab.report.charts import scale_for
from regretlab.report.pages import write_report
from tests.report.scenarios import HOSTILE, first_screen, hostile_log, plays, section, source, text
from tests.support import MU, cli, day, job, write_mu, write_parquet

QUIET_CHROMIUM = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-first-run", "--disable-quic"),
]


def published(folder, rows, mu, *options):
    log, oracle = write_parquet(folder / "log.parquet", rows), write_mu(folder / "mu.parquet", mu)
    return job("run", log, "--oracle", oracle, "--out", folder / "out", *options)


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return published(tmp_path_factory.mktemp("hostile"), *hostile_log())


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    rows, _ = hostile_log()
    return published(tmp_path_factory.mktemp("blocked"), rows, MU)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """3,000 contexts, 300 segments, 8 policies and 250 windows, with no `rounds` table."""
    rng, rounds = np.random.default_rng(0), 6_000
    means = rng.uniform(0.1, 0.9, (3_000, 12))
    context, action = np.arange(rounds) % 3_000, rng.integers(12, size=rounds)
    rows = {
        "t": np.arange(rounds),
        "policy": np.arange(rounds) // 500 % 8,
        "segment": np.arange(rounds) // 20,
        "context": context,
        "action": action,
        "reward": means[context, action],
    }
    mu = dict(np.ndenumerate(means))
    return published(tmp_path_factory.mktemp("wide"), rows, mu, "--window=24", "--rounds=none")


def test_a_wide_log_gives_a_small_page(wide):
    assert len(source(wide).encode()) < 3_000_000
    assert "All 300 segments" in text(source(wide))
    assert "All 8 policies" in text(source(wide))
    assert "Each point covers 2 windows" in text(source(wide))


def test_the_sql_for_the_rest_runs(wide):
    queries = set(re.findall(r'<code class="sql">(.*?)</code>', source(wide)))
    assert len(queries) >= 6
    for sql in queries:
        result = cli("query", wide.folder, html.unescape(sql), "--format", "csv")
        assert result.exit_code == 0, result.stderr
        assert len(result.stdout.splitlines()) > 12, sql


def test_labels_stay_text(hostile, blocked):
    for page in (source(hostile), source(blocked, "gate.html")):
        assert "<script" not in page
        assert "<img" not in page
    shown = text(source(hostile))
    assert all(label in shown for label in HOSTILE[:-1])
    assert HOSTILE[-1] not in shown  # it is cut short


def test_curves_and_versions_are_drawn_where_they_belong(run, tmp_path):
    """Regret is 6, nothing and 3 on three Tokyo days, on an axis that ends at 10."""
    rows = plays("p", {("A", "a2"): 10}) + plays("p", {("A", "a2"): 5}, days=[2])
    starts = (day(-1), day(2, 6))
    mu = [
        {"context": c, "action": a, "mu": value, "valid_from": start}
        for start in starts
        for (c, a), value in MU.items()
    ]
    result = run(
        write_parquet(tmp_path / "log.parquet", rows),
        *("--oracle", write_parquet(tmp_path / "mu.parquet", mu)),
        *("--window=1d", "--timezone=Asia/Tokyo"),
    )
    charts = section(result, "time")
    cumulative, per_round = re.findall(r'<svg viewBox="0 0 100 100".*?d="(.*?)"', charts, re.DOTALL)
    assert cumulative.split() == ["M0.0,100.0", "33.33,40.0", "66.67,40.0", "100.0,10.0"]
    assert per_round.count("M") == 2  # the empty day is a gap, not a zero
    assert 'class="change version" style="left:75.0%' in charts  # 2¼ of 3 days
    assert "μ2 from 4 Mar 2026 06:00" in text(charts)
    assert "3 windows of 1d from 2 Mar 2026, Asia/Tokyo" in first_screen(result)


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
    assert {path.name for path in result.folder.iterdir()} == {"gate.json", "gate.html"}
    page = text(source(result, "gate.html"))
    assert "Blocked: nothing was published. The check reward_bounds failed" in page
    assert "log.parquet 7 reward_bounds reward 17.0" in page
    assert "Rows read 1,234 = sound 1,233 + filtered out 0 + rejected 1" in page
    assert not re.search(r"\b(739\.8|740\.4)\b", page)


def test_a_check_that_passes_says_so(tmp_path):
    log = write_parquet(tmp_path / "log.parquet", plays("p", dict.fromkeys(MU, 3)))
    mu = write_mu(tmp_path / "mu.parquet")
    result = job("check", log, "--oracle", mu, "--out", tmp_path / "out")
    assert "The gate would let this through." in text(source(result, "gate.html"))


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(-1e15, 1e15), max_size=5))
def test_a_scale_holds_its_values_and_has_few_distinct_ticks(values):
    scale = scale_for(values)
    assert all(-0.01 <= scale.at(value) <= 100.01 for value in [0, *values])
    labels = [label for _, label in scale.ticks]
    assert 2 <= len(set(labels)) == len(labels) <= 8


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


@pytest.mark.parametrize("width", [375, 850, 1280])
@pytest.mark.parametrize("name", ["demo", "hostile", "wide", "blocked"])
def test_in_a_browser(browser, request, name, width):
    (file,) = request.getfixturevalue(name).folder.glob("*.html")
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, complaints = [], []
    page.on("request", lambda sent: requests.append(sent.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.goto(file.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")

    assert requests == [file.as_uri()]
    assert complaints == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    if name == "demo":
        for selector, count in {".plot path.line": 11, "#policies .bar": 5}.items():
            boxes = [one.bounding_box() for one in page.locator(selector).all()]
            assert [box["width"] > 0 and box["height"] > 0 for box in boxes] == [True] * count
        tick = page.locator(".plot .y span").first
        assert tick.evaluate("one => parseFloat(getComputedStyle(one).fontSize)") >= 12
    page.close()
