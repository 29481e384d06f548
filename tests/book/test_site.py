"""The built book, in a real browser."""

import re
from urllib.parse import unquote, urldefrag

import publishing
import pytest

from tests.book.links import PAGES, addresses
from tests.book.places import ROOT, SITE

pytestmark = pytest.mark.site

LESSONS = sorted(ROOT.glob("chapters/[0-9]*.ipynb"))

PROSE = """() => {
    const copy = document.querySelector('article').cloneNode(true);
    copy.querySelectorAll('pre, code, script, mjx-container').forEach(node => node.remove());
    return copy.textContent;
}"""


OVERFLOWING = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"


COVERED_BY_ITS_NUMBER = """all => all.filter(e => {
    const [n, m] = ['.eqno', 'mjx-math'].map(part => e.querySelector(part).getBoundingClientRect());
    const box = e.querySelector('mjx-container');
    const meets = n.left < m.right && n.top < m.bottom - 1 && m.top < n.bottom - 1;
    return meets || box.scrollWidth > box.clientWidth + 1;
}).map(e => e.id)"""
UNSIGNED = "all => all.filter(t => t.getBoundingClientRect().right > 376 && !t.closest('.cut-off'))"


ON_THE_SITE = """async labels => {
    const missed = [];
    for (const label of labels) {
        location.hash = label;
        await new Promise(requestAnimationFrame);
        const target = document.querySelector(':target'), top = target?.getBoundingClientRect().top;
        const shown = target?.checkVisibility() && top > -2 && top < innerHeight - 20;
        if (!shown) missed.push(label);
    }
    return missed;
}"""


def visit(page, site, name):
    page.goto(f"{site}/{name}.html")
    page.wait_for_function(
        "[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))"
    )


def drag_to_far_end(page, slider):
    slider.scroll_into_view_if_needed()
    value, most = int(slider.input_value()), int(slider.get_attribute("max"))
    box = slider.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 8 + (box["width"] - 16) * value / most, middle)
    page.mouse.down()
    page.mouse.move(box["x"] + (0 if 2 * value > most else box["width"]), middle, steps=3)
    page.mouse.up()
    return value


@pytest.mark.parametrize("name", PAGES)
def test_page(name, page, site):
    visit(page, site, name)
    fetched = page.evaluate("performance.getEntries().map(e => [e.name, e.decodedBodySize ?? 0])")
    assert sum(size for url, size in fetched if "/_static/" not in url) < 3e6
    labels = sorted(label for file, label in addresses() if file == f"{name}.html" and label)
    assert page.evaluate(ON_THE_SITE, [*labels, "no-such-label"]) == ["no-such-label"]
    page.evaluate("document.querySelectorAll('details.hide').forEach(fold => fold.open = true)")
    page.evaluate(
        "document.querySelectorAll('.toggle-hidden').forEach(e => e.firstElementChild.click())"
    )
    assert page.locator("article pre").evaluate_all(OVERFLOWING) == []
    assert page.locator("mjx-merror, .traceback, .stderr, .problematic").count() == 0
    assert not re.search(r"\$|\\[a-z]{2,}", page.evaluate(PROSE)), "maths was left as text"
    assert not re.search(r"\ba (equation \(|Definition \d)", page.evaluate(PROSE)), "lost words"
    images = page.locator("article img").evaluate_all(
        "all => all.map(i => [i.naturalWidth, i.alt])"
    )
    assert all(width > 0 and len(alt) > 20 for width, alt in images)

    for link in set(page.locator("a[href]").evaluate_all("all => all.map(a => a.href)")):
        if link.startswith(site):
            path, anchor = urldefrag(link.removeprefix(site + "/"))
            assert (SITE / unquote(path)).is_file(), link
            assert not anchor or f'id="{unquote(anchor)}"' in (SITE / path).read_text(), link

    notebook = (ROOT / f"{name}.ipynb").exists()
    buttons = page.locator("a[href*='colab.research.google.com']")
    assert bool(buttons.count()) == bool(notebook and publishing.repository())
    assert page.locator(".book-sliders").count() >= 2 * (ROOT / f"{name}.ipynb" in LESSONS)
    for panel in page.locator(".book-sliders").all():
        for names in panel.get_by_role("radiogroup").all():
            before = panel.locator("img").get_attribute("src")
            names.locator("label:has(:not(:checked) + span)").first.click()
            assert panel.locator("img").get_attribute("src") != before
        for slider in panel.get_by_role("slider").all():
            before = panel.locator("img").get_attribute("src")
            value = drag_to_far_end(page, slider)
            assert panel.locator("img").get_attribute("src") != before
            slider.fill(str(value))

    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    for picture in page.locator("article img").all():
        assert picture.evaluate("i => getComputedStyle(i).filter") == "none"

    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
    edges = page.locator("article img, .book-sliders output, div.math mjx-math").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges, default=0) <= 375
    assert page.locator("div.math:has(.eqno)").evaluate_all(COVERED_BY_ITS_NUMBER) == []
    page.wait_for_function(
        f"({UNSIGNED})([...document.querySelectorAll('article table')]).length == 0"
    )
    assert page.faults == []


def test_menu_on_a_phone(page, site):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(page, site, PAGES[0])
    page.locator("button.primary-toggle:visible").first.click()
    page.locator(".bd-sidebar-primary a:visible", has_text="Hermite polynomials").click()
    page.wait_for_url("**/02-hermite.html")


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_site_numbers_a_chapter_as_its_notebook_does(path, site):
    number = re.search(r'"# (\w+)\. ', path.read_text(encoding="utf-8"))[1]
    html = (SITE / "chapters" / f"{path.stem}.html").read_text(encoding="utf-8")
    assert f'<h1><span class="section-number">{number}. ' in html
    assert set(re.findall(r'class="(?:caption-number|eqno)">[\w ]*?\(?(\w+)\.\d', html)) == {number}
    assert re.search(
        rf'{path.stem}.html">{number}\. ', (SITE / f"{PAGES[0]}.html").read_text("utf-8")
    )
