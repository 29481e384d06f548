"""Each element of a textbook's page, on Chapter 6 of the built book."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from tests.book.test_site import OVERFLOWING, SITE, visit

pytestmark = pytest.mark.site

CHAPTER = "chapters/06-recovery"


@pytest.fixture
def chapter(page, site):
    visit(page, site, CHAPTER)
    return page


def test_statements_equations_and_figures_are_numbered_and_cited_by_number(chapter):
    for label, kind in {
        "reuse-algorithm": "Algorithm",
        "strong-recovery": "Theorem",
        "agreeing-signs": "Assumption",
        "random-signs": "Lemma",
        "lucky-neurons": "Figure",
        "overlap-needed": "Exercise",
    }.items():
        number = chapter.locator(f"#{label} .caption-number").first.inner_text().strip()
        assert re.fullmatch(rf"{kind} 6\.\d+", number)
        if kind in ("Theorem", "Assumption", "Figure"):
            assert number in chapter.locator(f"p a[href$='#{label}']").all_inner_texts()
    expect(chapter.locator("#equation-two-layer-network .eqno")).to_contain_text("(6.1)")
    expect(chapter.locator("li, p").locator("a[href$='two-layer-network']")).to_have_text("(6.1)")
    expect(chapter.locator("#lucky-neurons figcaption mjx-container").first).to_be_visible()
    for kind in ("note", "warning"):
        expect(chapter.locator(f".admonition.{kind}").first).to_be_visible()


@pytest.mark.parametrize(
    ("name", "words", "lands_on"),
    [
        ("chapters/05-batch-reuse", "Proposition 4.1", "Powers are enough"),
        ("chapters/11-dk-law", "Theorem 10.1", "Three layers"),
        (CHAPTER, "equator", "equator"),
        (CHAPTER, "LOSW24", "Neural network learns"),
    ],
)
def test_a_link_opens_with_its_target_in_view(page, site, name, words, lands_on):
    visit(page, site, name)
    page.locator("article a", has_text=words).first.click()
    expect(page.locator(":target")).to_contain_text(lands_on)
    page.wait_for_function("[...document.querySelectorAll('.math')].every(m => m.children.length)")
    expect(page.locator(":target")).to_be_in_viewport()


@pytest.mark.parametrize("kind", [".proof-fold", ".hint-fold", ".solution"])
def test_a_fold_opens_by_keyboard(chapter, kind):
    fold = chapter.locator(f"div.admonition{kind}").first
    inside = fold.locator("p:not(.admonition-title)").first
    expect(inside).to_be_hidden()
    fold.locator("button.toggle-button").press("Enter")
    expect(inside).to_be_visible()


def test_an_exercise_has_a_cell_and_its_solution_shows_what_it_printed(chapter):
    expect(chapter.locator(".tag_work").first).to_contain_text('check("overlap-needed", answer)')
    assert chapter.locator(".tag_work .cell_output").count() == 0
    assert "Right." in chapter.locator("div.solution").first.text_content()


def test_the_controls_work_from_a_file_by_keyboard_on_a_dark_phone(browser):
    context = browser.new_context(
        viewport={"width": 375, "height": 700}, color_scheme="dark", has_touch=True, offline=True
    )
    page = context.new_page()
    page.goto((SITE / f"{CHAPTER}.html").as_uri())
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    panel, seen = page.locator("#crowd"), set()

    def shows_a_new_picture():
        page.wait_for_function("document.querySelector('#crowd img').complete")
        source, width = panel.locator("img").evaluate("i => [i.src, i.naturalWidth]")
        assert width and source not in seen
        seen.add(source)

    shows_a_new_picture()
    panel.get_by_role("slider").press("ArrowRight")
    shows_a_new_picture()
    panel.get_by_role("button", name="Play").press("Enter")
    expect(panel.get_by_role("button", name="Pause")).to_be_visible()
    expect(panel.locator("output")).to_have_text("200", timeout=30_000)
    expect(panel.get_by_role("button", name="Play")).to_be_visible()
    shows_a_new_picture()
    panel.get_by_role("radio", name="twice").press("ArrowRight")
    shows_a_new_picture()
    panel.get_by_text("twice").tap()
    expect(panel.get_by_role("radio", name="twice")).to_be_checked()
    context.close()


def test_a_frame_is_fetched_when_asked_for_and_the_wait_shows(chapter):
    held = []
    chapter.route("**/_figures/*", lambda route: held.append(route))
    with chapter.expect_request("**/_figures/*"):
        chapter.locator("#crowd").get_by_role("slider").press("End")
    panel = chapter.locator("#crowd .book-sliders")
    expect(panel.locator("img")).to_have_css("opacity", "0.4")
    held[0].continue_()
    expect(panel).to_have_attribute("aria-busy", "false")


def test_a_handout(chapter):
    chapter.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
    chapter.evaluate("document.documentElement.dataset.theme = 'dark'")
    chapter.emulate_media(media="print")
    chapter.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(chapter.locator("html")).to_have_attribute("data-theme", "light")
    assert chapter.locator("article pre").evaluate_all(OVERFLOWING) == []
    assert (
        chapter.locator("article :is(summary, button, .solution, .hint-fold):visible").count() == 0
    )
    expect(chapter.locator(".proof-fold p:not(.admonition-title)").first).to_be_visible()
    expect(chapter.locator("figure:has(.book-sliders)").first).to_have_css("break-inside", "avoid")
    chapter.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(chapter.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.parametrize(("word", "meaning"), [("plateau", "least error"), ("overlap", "cosine")])
def test_a_search_gives_the_definition_first_and_quotes_only_prose(page, site, word, meaning):
    page.goto(f"{site}/search.html?q={word}")
    results = page.locator("#search-results li")
    expect(results.first).to_contain_text(meaning)
    page.wait_for_load_state("networkidle")
    quotes = results.locator(".context").all_inner_texts()
    assert len(quotes) > 4 and not re.search(r"\\|ax\.|COLORS", "".join(quotes))
    results.first.locator("a").click()
    expect(page.locator(f"#term-{word}")).to_be_in_viewport()


def test_the_download_shows_its_figures_without_a_kernel_and_no_answers(chapter):
    link = chapter.locator("a.btn-download-source-button").evaluate("a => a.href")
    notebook = nbformat.reads(chapter.request.get(link).text(), 4)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if re.search(r"^(show|sliders)\(", cell.source, re.M):
            assert set(cell.outputs[0].data) == {"image/png", "text/plain"}
        assert "Right." not in str(cell.get("outputs")) + str(cell.metadata)


def test_the_words_of_a_solutions_bar_open_that_solution_alone(chapter):
    hint, solution = (
        chapter.locator(f"div.admonition{k}").first for k in (".hint-fold", ".solution")
    )
    hint.locator(".admonition-title").click()
    assert chapter.locator(".dropdown > .admonition-title a").count() == 0
    solution.locator(".admonition-title").click(position={"x": 40, "y": 12})
    for fold in (hint, solution):
        expect(fold.locator("p:not(.admonition-title)").first).to_be_visible()
    assert chapter.faults == []


@pytest.mark.parametrize("label", ["strong-recovery", "overlap-needed"])
def test_a_statement_or_an_exercise_offers_its_link(chapter, label):
    title = chapter.locator(f"#{label} > .admonition-title")
    title.hover()
    title.locator(".headerlink").click()
    assert chapter.url.endswith(f"#{label}")


@pytest.mark.parametrize(
    ("words", "label"),
    [
        ("Theorem 6.1", "weak-recovery"),
        ("Stein's lemma", "stein-identity"),
        ("figure 7.1", "paper-counts"),
        ("Exercise 7.1", "false-power"),
    ],
)
def test_a_search_gives_the_statement_first(page, site, words, label):
    page.goto(f"{site}/search.html?q={words}")
    expect(page.locator("#search-results li a").first).to_have_attribute(
        "href", re.compile(f"#{label}$")
    )


def test_a_picture_that_cannot_be_fetched_keeps_its_place_and_says_so(chapter):
    panel = chapter.locator("#crowd .book-sliders")
    height = panel.locator("img").bounding_box()["height"]
    chapter.route("**/_figures/*", lambda route: route.abort())
    panel.get_by_role("slider").press("End")
    expect(panel.locator("p[role=status]")).to_contain_text("could not be fetched")
    assert panel.locator("img").bounding_box()["height"] == pytest.approx(height, abs=2)


@pytest.mark.parametrize(
    ("name", "words"), [("algorithms", "pair_of_steps"), ("paper-map", "Oracle")]
)
def test_a_name_in_a_table_opens_its_code(page, site, name, words):
    visit(page, site, f"chapters/reference/{name}")
    page.locator("td a", has_text=words).first.click()
    expect(page.locator(":target")).to_contain_text(words)
    expect(page.locator(":target")).to_be_in_viewport()


def test_every_glossary_entry_leads_to_its_chapter(page, site):
    visit(page, site, "chapters/reference/notation")
    entries = page.locator(".glossary dd")
    assert entries.count() == entries.filter(has=page.locator("a[href*='.html#']")).count() > 30
