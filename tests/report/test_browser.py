"""Drives the page in Chromium, and compares what it shows with the warehouse."""

import csv
import io
import shutil

import pytest
from pypdf import PdfReader
from pytest import approx

from tests.report.scenarios import SHOWN_ROWS, plays
from tests.support import MU, published

QUIET_CHROMIUM = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-first-run", "--disable-quic"),
]
LONG_NAME = "contextual_thompson_sampling_with_recency_features_v12"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a run's page, which must ask for nothing else and raise no error."""
    pages, complaints = [], []

    def visit(result, width=1280, opened=False, **options):
        (file,) = result.folder.glob("*.html")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
        page.on("request", lambda sent: sent.url == file.as_uri() or complaints.append(sent.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.goto(file.as_uri())
        if opened:
            page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert complaints == []


def shown(page, table):
    return page.locator(f"{table} tbody tr").evaluate_all(SHOWN_ROWS)


@pytest.mark.parametrize("name", ["demo", "hostile", "wide", "blocked"])
def test_the_page_fits_every_screen(visit, request, name):
    page = visit(request.getfixturevalue(name), opened=True)
    for width in (390, 850, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        lines = page.locator(".option").evaluate_all(
            "all => all.map(o => o.getClientRects().length)"
        )
        assert set(lines) <= {1}


@pytest.mark.parametrize("name", ["demo", "shop_demo"])
def test_with_the_appendix_closed_the_page_is_about_four_screens(visit, request, name):
    page = visit(request.getfixturevalue(name))
    assert page.evaluate("document.documentElement.scrollHeight") < 4.5 * 800
    assert page.evaluate("document.querySelector('.answers').getBoundingClientRect().bottom") < 800


def test_the_rules_can_be_downloaded(visit, demo):
    page = visit(demo)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the rules").click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines()))
    assert [(row["rule"], row["action"]) for row in rows] == [
        (row["rule"], row["action"]) for row in demo.rows("FROM suggested_policy")
    ]


def test_a_long_name_breaks_only_at_its_joints(visit, tmp_path):
    rows = plays(LONG_NAME, {("A", "a1"): 200}) + plays("other", {("A", "a2"): 200})
    page = visit(published(tmp_path, rows, MU), width=390)
    pieces = page.locator("h1, .policies tbody th bdi").evaluate_all(
        """all => all.flatMap(one => [...one.childNodes]).filter(node => node.data?.endsWith('_'))
        .map(node => { const range = new Range(); range.selectNode(node); return range })
        .map(range => range.getClientRects().length)"""
    )
    assert pieces == [1] * 2 * LONG_NAME.count("_")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_segment_changes_the_tables_the_flags_and_the_charts(visit, demo):
    page = visit(demo, opened=True)
    page.select_option("[name=segment]", "members")
    here = "segment = 'members'"
    totals = demo.rows(f"FROM regret_by_segment WHERE {here}")
    assert {row[0]: row[1:5] for row in shown(page, "#view .totals")} == {
        row["policy"]: approx(
            [row["rounds"], row["total_reward"] / row["rounds"], row["regret"], row["avg_regret"]]
        )
        for row in totals
    }
    flags = demo.pairs(f"SELECT a, b, mix_status FROM comparisons WHERE {here}")
    assert set(flags.values()) == {"matched", "mismatched"}
    rows = shown(page, "#view .differences")
    assert {tuple(sorted(row[:2])): row[-1].split(",")[0] for row in rows} == flags
    costliest = demo.pairs(
        "SELECT context, sum(gap) AS regret FROM rounds"
        f" WHERE {here} AND policy = 'ucb' GROUP BY ALL ORDER BY regret DESC LIMIT 3"
    )
    rows = shown(page, "#view .contexts")
    assert {row[1]: row[2] for row in rows if row[0] == "ucb"} == approx(costliest)

    page.locator("#view figure:has-text('Regret a round') rect").nth(2).hover()
    day, *lines = page.inner_text("#readout").splitlines()
    assert day == "4 Mar"
    assert {name: float(value) for name, value in (line.split(": ") for line in lines)} == approx(
        demo.pairs(
            f"SELECT policy, avg_regret FROM regret_by_segment_window WHERE {here}"
            " AND window_id = 3"
        )
    )


def test_unticked_policies_leave_every_chart_and_table(visit, demo):
    page = visit(demo, opened=True)
    for policy in ("thompson", "greedy", "epsilon_greedy"):
        page.get_by_label(policy, exact=True).uncheck()
    page.select_option("[name=segment]", "members")  # the choice outlasts a change of view
    assert [row[0] for row in shown(page, "#view .totals")] == ["ucb", "loyalty_pilot"]
    ((*names, _, _, flag),) = shown(page, "#view .differences")
    assert (names, flag.split(",")[0]) == (["ucb", "loyalty_pilot"], "mismatched")
    assert page.locator("#view figure g[data-policies]:visible").count() == 2 * 3


def test_the_keyboard_reads_exact_values_and_sorts(visit, demo):
    page = visit(demo, opened=True)
    page.locator("#view figure:has-text('Cumulative regret')").focus()
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    day, first, *_ = page.inner_text("#readout").splitlines()
    running = "SELECT cumulative_regret FROM regret_by_window WHERE policy = 'thompson'"
    assert (day, first.split(": ")[0]) == ("3 Mar", "thompson")
    assert float(first.split(": ")[1]) == approx(demo.value(f"{running} AND window_id = 2"))

    page.locator(".scrolls:has(table.regrets)").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    policy, value = page.inner_text("#readout").split("\nRegret: ")
    assert (policy, float(value)) == ("ucb", approx(demo.regret["ucb"]))

    page.locator("table.regrets").get_by_role("button", name="Regret", exact=True).focus()
    largest_first = sorted(demo.regret, key=demo.regret.get, reverse=True)
    for expected in (largest_first, largest_first[::-1]):
        page.keyboard.press("Enter")
        assert [row[0] for row in shown(page, "table.regrets")] == expected


@pytest.mark.parametrize("scripts", [True, False])
def test_print_holds_closed_sections_and_every_policy(visit, demo, scripts):
    page = visit(demo, java_script_enabled=scripts, color_scheme="dark")
    assert page.locator("details:not([open]) table.window").count() == 1
    assert page.locator("#view figure:visible").count() == 3
    assert page.is_visible("#choices") == scripts
    pages = PdfReader(io.BytesIO(page.pdf())).pages
    printed = " ".join(" ".join(one.extract_text() for one in pages).split())
    assert "window from" in printed
    assert "Biased upward" in printed
    for row in demo.rows("FROM regret_by_policy"):
        assert f"{row['policy']} 84,000 {row['total_reward'] / 84_000:.3f}" in printed


def test_the_theme_follows_the_system_and_the_button_but_prints_light(visit, demo):
    page = visit(demo, color_scheme="dark")
    paper = "getComputedStyle(document.body).backgroundColor"
    dark, white = "rgb(20, 24, 31)", "rgb(255, 255, 255)"
    assert page.evaluate(paper) == dark
    for expected in (white, dark):
        page.click("#theme")
        assert page.evaluate(paper) == expected
    page.emulate_media(media="print")
    assert page.evaluate(paper) == white


def test_bars_and_lines_show_in_high_contrast(visit, demo):
    page = visit(demo, forced_colors="active")
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    for selector, paint in (
        (".policies .plot:not(.level)", "getComputedStyle(one, '::after').borderTopColor"),
        ("#view .s0", "getComputedStyle(one).stroke"),
    ):
        colours = page.locator(selector).evaluate_all(f"all => all.map(one => {paint})")
        assert len(colours) == 4
        assert paper not in colours
    thickness = "one => getComputedStyle(one, '::after').borderTopWidth"
    assert page.locator(".policies .plot").last.evaluate(thickness) == "8px"


def test_the_contents_lead_to_every_section(visit, demo):
    page = visit(demo)
    links = page.locator("nav a").evaluate_all("all => all.map(one => one.hash.slice(1))")
    assert links == page.locator("main > section").evaluate_all("all => all.map(one => one.id)")


def test_a_period_changes_the_figures_and_keeps_the_flags(visit, demo):
    page = visit(demo, opened=True)
    page.select_option("[name=period]", "7 days from 9 Mar 2026")
    page.select_option("[name=segment]", "returning")
    week = "segment = 'returning' AND logged_at >= '2026-03-09' AND logged_at < '2026-03-16'"
    regret = demo.pairs(f"SELECT policy, sum(gap) FROM rounds WHERE {week} GROUP BY ALL")
    assert {row[0]: row[3] for row in shown(page, "#view .totals")} == approx(regret)
    assert page.locator("#view figure").first.locator("rect").count() == 7

    # The lift from single rounds: each context's mean reward, weighed by both policies' rounds.
    lift = demo.value(
        "SELECT sum(n * ucb) / sum(n * pilot) - 1 FROM (SELECT count(*) AS n,"
        " avg(reward) FILTER (policy = 'ucb') AS ucb,"
        " avg(reward) FILTER (policy = 'loyalty_pilot') AS pilot"
        f" FROM rounds WHERE {week} AND policy IN ('ucb', 'loyalty_pilot') GROUP BY context)"
    )
    rows = {tuple(row[:2]): row for row in shown(page, "#view .differences")}
    # The page also matches the two day by day, which moves a lift little under a fixed split.
    assert rows["ucb", "loyalty_pilot"][3] == approx(lift, abs=0.001)
    stored = demo.value(
        "SELECT lift FROM work.period_comparisons WHERE segment = 'returning'"
        " AND first_window = 8 AND a = 'loyalty_pilot' AND b = 'ucb'"
    )
    assert rows["ucb", "loyalty_pilot"][3] == approx(1 / (1 + stored) - 1)
    assert {names for names, row in rows.items() if row[-1].startswith("mismatched")} == {
        (policy, "loyalty_pilot") for policy in regret if policy != "loyalty_pilot"
    }


def test_a_table_that_continues_on_paper_repeats_its_headings(visit, demo):
    page = visit(demo)
    page.evaluate("document.querySelector('.segments th button').textContent = 'Repeated'")
    pages = PdfReader(io.BytesIO(page.pdf(height="7cm"))).pages
    assert sum("Repeated" in one.extract_text() for one in pages) > 1


def test_a_phone_shows_values_labels_and_that_a_table_scrolls(visit, demo):
    page = visit(demo, width=390, opened=True, has_touch=True, is_mobile=True)
    page.locator("#view figure:has-text('Regret a round') rect").nth(2).tap()
    assert page.inner_text("#readout").startswith("4 Mar\nthompson: ")
    page.locator(".totals td[data-name=Regret]").first.tap()
    assert float(page.inner_text("#readout").split(": ")[1]) == approx(demo.regret["thompson"])

    before = "all => all.map(one => getComputedStyle(one, '::before').content)"
    labels = page.locator(".segments tbody tr").first.locator("td").evaluate_all(before)
    headings = page.locator(".segments thead th").all_inner_texts()
    assert [one.strip('"') for one in labels] == headings[1:]
    frames = page.locator(".scrolls:visible")
    scrolls = frames.evaluate_all("all => all.map(one => one.scrollWidth > one.clientWidth + 1)")
    assert ["Scroll" in one for one in frames.evaluate_all(before)] == scrolls
    assert set(scrolls) == {True, False}


def test_charts_fit_the_ticked_policies_and_a_reload_keeps_them(visit, demo):
    def chart():
        """The top of the axis, and the value at which the first line ends on that axis."""
        figure = page.locator("#view figure:has-text('Cumulative regret')")
        top = float(figure.locator(".axis.left text[y='0.0']").text_content().replace(",", ""))
        height = float(figure.locator("rect").first.get_attribute("height"))
        end = float(figure.locator(".s0").get_attribute("d").split()[-1])
        return top, top * (1 - end / height)

    page = visit(demo)
    page.select_option("[name=segment]", "members")
    regret = demo.pairs("SELECT policy, regret FROM regret_by_segment WHERE segment = 'members'")
    whole, _ = chart()
    for policy in regret.keys() - {"thompson"}:
        page.get_by_label(policy, exact=True).uncheck()
    top, end = chart()
    assert regret["thompson"] <= top <= 2 * regret["thompson"] < whole
    assert end == approx(regret["thompson"], rel=0.005)

    page.reload()
    assert chart() == (top, end)
    assert [row[0] for row in shown(page, "#view .totals")] == ["thompson"]
    page.get_by_label("thompson", exact=True).uncheck()
    assert page.get_by_text("No policy is ticked").is_visible()
    assert not page.is_visible("#view")
    for policy in regret:
        page.get_by_label(policy, exact=True).check()
    assert chart()[0] == whole


def test_a_blocked_run_is_one_click_from_the_next(browser, run, tmp_path):
    log = tmp_path / "log.csv"
    for reward in (7, 1):
        log.write_text(f"context,action,reward\nA,a1,{reward}\n")
        done = run(log)
    page = browser.new_page(offline=True)
    for folder in (done.folder, tmp_path / "out/latest"):
        page.goto((folder / "report.html").as_uri())
        page.get_by_role("link", name="Its gate report").first.click()
        assert page.inner_text("h1") == "Blocked: nothing was published."
    page.close()
