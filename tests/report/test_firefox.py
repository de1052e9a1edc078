"""The controls and print in Firefox. Playwright cannot drive Debian's build, so Selenium does."""

import base64
import io
import shutil

import pytest
from pypdf import PdfReader
from pytest import approx

from tests.report.scenarios import SHOWN_ROWS


@pytest.fixture(scope="module")
def firefox():
    binary, driver = shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not (binary and driver):
        pytest.skip("There is no firefox-esr, or no geckodriver, on PATH")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    for argument in ("--headless", "--offline"):
        options.add_argument(argument)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_the_controls_and_print(firefox, demo):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def click(text):
        firefox.find_element("xpath", f"//*[@id='explore']//*[text()='{text}']").click()

    def totals():
        rows = firefox.find_elements("css selector", "#view .totals tbody tr")
        return [(row[0], row[3]) for row in firefox.execute_script(script, rows)]

    script = f"return ({SHOWN_ROWS})(arguments[0])"
    firefox.get((demo.folder / "report.html").as_uri())
    click("members")
    click("greedy")  # unticks it
    click("Regret")  # sorts by it
    expected = demo.pairs(
        "SELECT policy, regret FROM regret_by_segment"
        " WHERE segment = 'members' AND policy <> 'greedy' ORDER BY regret DESC"
    )
    assert totals() == [(policy, approx(regret)) for policy, regret in expected.items()]

    find("#view figure:last-child").send_keys("\ue014")  # the right arrow
    day, first, *_ = find("#readout").text.splitlines()
    first_day = demo.value(
        "SELECT regret FROM regret_by_segment_window"
        " WHERE segment = 'members' AND policy = 'thompson' AND window_id = 1"
    )
    assert (day, float(first.removeprefix("thompson: "))) == ("2 Mar", approx(first_day))

    pages = PdfReader(io.BytesIO(base64.b64decode(firefox.print_page()))).pages
    printed = "".join("".join(page.extract_text() for page in pages).split())
    assert "windowfrom" in printed  # from a section that is closed on screen
    assert all(f"{policy}84,000" in printed for policy in demo.regret)
