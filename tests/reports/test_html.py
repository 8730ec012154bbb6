import pytest
from playwright.sync_api import sync_playwright
from samples import FILES, awkward_report
from support import require

from verifygate.reports.html import render_html

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
LOWEST_CONTRAST = """() => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
    .map(c => c <= .03928 ? c / 12.92 : ((c + .055) / 1.055) ** 2.4)
    .reduce((sum, c, at) => sum + c * [.2126, .7152, .0722][at], .05);
  const back = e => (b => b.endsWith(', 0)') ? back(e.parentElement) : b)(getComputedStyle(e).backgroundColor);
  return Math.min(...[...document.querySelectorAll('body *:not(input)')]
    .map(e => light(getComputedStyle(e).color) / light(back(e))).map(ratio => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"), args=QUIET)


@pytest.fixture
def page(browser, tmp_path):
    file = tmp_path / "report.html"
    file.write_text(render_html(awkward_report(), FILES), encoding="utf-8")
    page = browser.new_page()
    page.asked = []
    page.on("request", lambda request: page.asked.append(request.url))
    page.goto(file.as_uri())
    yield page
    page.close()


def test_should_show_everything_as_text_when_opened_in_a_browser(page):
    assert page.inner_text("h1") == "Fail: blocked by suite, ledger, mutation"
    assert len(page.asked) == 1
    assert page.locator("img, script, b, link").count() == 0
    line = page.locator("#diff details.trouble:not(.file)", has_text="total >= 100")
    assert "Killed by tests/test_fee.py::test_fee[</pre><img src=x" in line.inner_text()
    assert "\\x1b[2J\\x00\\udc80\\u202e" in line.inner_text()
    assert [line.locator(edit).first.inner_text() for edit in ("del", "ins")] == [">=", ">"]
    assert page.locator(".line.old code").all_inner_texts() == ["    pass"]
    now, baseline = (page.locator(f"svg .{name} polyline").first.bounding_box() for name in ("now", "baseline"))
    assert now["height"] == pytest.approx(2 * baseline["height"], rel=0.15)
    assert "2 charges after the retry" in page.get_by_role("region", name="Failpoint matrix").inner_text()
    links = page.eval_on_selector_all("a", "links => links.map(a => !!document.querySelector(a.hash))")
    assert set(links) == {True}


def test_should_reach_and_open_a_replay_when_only_the_keyboard_is_used(page):
    assert not page.get_by_text("all is well").is_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.matches('#only')"):
            page.keyboard.press("Space")
        if page.evaluate("document.activeElement.matches('#red-green summary')"):
            break
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    assert page.get_by_text("all is well").is_visible()
    assert "::error::forged" in page.locator("#red-green pre").first.inner_text()
    assert not page.locator(".line.old").is_visible()


def test_should_stay_readable_when_light_dark_or_narrow(page):
    page.set_viewport_size({"width": 380, "height": 800})
    grounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    assert len(grounds) == 2
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
