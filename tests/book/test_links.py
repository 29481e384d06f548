"""Every link leads to its target: from an old address, in JupyterLab and from a lone notebook."""

import functools
import re
import shutil
import tomllib
from urllib.parse import urldefrag, urljoin

import execution
import forwarding
import nbformat
import pytest

from tests.book.lab import jupyterlab
from tests.book.links import HOME, PAGES, labels, links, published
from tests.book.places import NOTEBOOKS, ROOT, SITE, VIEWPORT

pytestmark = pytest.mark.site


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_lone_notebook_needs_no_file_beside_it(path, site):
    own = set(re.findall(r'<a id=\\"([\w-]+)\\"', path.read_text(encoding="utf-8")))
    for link in published(path):
        page, label = urldefrag(link)
        if page.startswith(HOME):  # test_site.py goes there
            assert page.removeprefix(f"{HOME}/").removesuffix(".html") in PAGES, link
        else:
            assert page.startswith("https://") or (not page and label in own), link


def test_every_published_address_is_there_or_is_forwarded(site):
    pinned = tomllib.loads((ROOT / "tests/released/addresses.toml").read_text(encoding="utf-8"))
    lost = []
    for name in pinned:
        moved = forwarding.MOVED.get(name, {})
        for anchor in {*pinned[name].split(), *moved}:
            now = urljoin(f"/{name}.html", moved.get(anchor, f"#{anchor}"))
            if f'id="{urldefrag(now)[1]}"' not in html_of(urldefrag(now)[0]):
                lost.append(f"{name}#{anchor}")
    assert lost == []


@functools.cache
def html_of(file):
    return (SITE / f"chapters{file}").read_text(encoding="utf-8")


def test_an_old_address_leads_on_to_its_content(page, site):
    page.goto(f"{site}/chapters/06-recovery.html#with-the-paper-s-activations", wait_until="commit")
    page.wait_for_url("**/06-recovery.html#with-the-theorem*")
    page.evaluate("location.hash = 'two-theorems'")
    page.wait_for_url("**/evidence.html#two-theorems", wait_until="commit")


@pytest.fixture(scope="module")
def lab(tmp_path_factory, site, browser):
    """The chapters with their pictures, as after a run, in a JupyterLab with its usual settings."""
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "chapters" / "reference", folder / "reference")
    for chapter in execution.chapters():
        nbformat.write(chapter.executed(), folder / chapter.path.name)
    with jupyterlab(folder) as address, browser.new_context(viewport=VIEWPORT) as context:
        page = context.new_page()
        page.goto(f"{address('reference')}&reset")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        yield folder, page


@functools.cache
def labels_wanted():
    """For each file, the labels that others link to in it. An empty one stands for its top."""
    found = {link for path in NOTEBOOKS for link in links(nbformat.read(path, 4))}
    for page in ROOT.glob("chapters/**/*.md"):
        text = re.sub(r"`.*?`", "", page.read_text(encoding="utf-8"))
        found |= set(re.findall(r"\]\((?:\.\./)?([\w-]+\.ipynb[^)]*)\)", text))
    wanted = {}
    for file, label in map(urldefrag, found):
        if file and not file.startswith("https://"):
            wanted.setdefault(file, set()).add(label)
    return wanted


OPEN_ALONE = """async path => {
    [...jupyterapp.shell.widgets('main')].forEach(widget => widget.dispose());
    await jupyterapp.serviceManager.sessions.shutdownAll();
    const kernelPreference = { shouldStart: false, canStart: false };
    await jupyterapp.commands.execute('docmanager:open', { path, kernelPreference });
}"""

IN_THE_LAB = """async ([file, label, figure, from]) => {
    const shown = () => jupyterapp.shell.currentWidget;
    const pause = () => new Promise(done => setTimeout(done, 40));
    const find = () => [...document.querySelectorAll('.jp-RenderedMarkdown a')].find(a =>
        from ? a.textContent === `${file}#${label}` : a.getAttribute('href') === `#${label}`);
    for (let tries = 0; tries < 500 && !find(); tries++) await pause();
    const link = find();
    link.closest('details')?.setAttribute('open', '');
    if (!from) {
        link.scrollIntoView();
        await pause(); // cells get their height only once they are in view
    }
    link.click();
    label = label.replace('cell-id=', '');
    const landed = () => {
        if (shown()?.context?.path !== file || !shown().isRevealed) return false;
        if (!label) return !shown().node.querySelector('.jp-FileEditor');
        const anchor = shown().node.querySelector(`[data-jupyter-id="${label}"]`);
        const after = anchor?.closest('.jp-Cell')?.nextElementSibling;
        const target = figure ? after?.querySelector('.jp-OutputArea img') : anchor;
        const [top, view] = [target, shown().content.node].map(e => e?.getBoundingClientRect());
        return top && top.top > view.top - 25 && top.top < view.bottom - 40;
    };
    for (let tries = 0, steady = 0; tries < 400; tries++) {
        await pause();
        steady = landed() ? steady + 1 : 0;
        if (steady === 3) return true;
    }
    return false;
}"""


@pytest.mark.parametrize("file", sorted({*labels_wanted(), *(path.name for path in NOTEBOOKS)}))
def test_a_link_in_jupyterlab_shows_its_target(file, lab):
    """Other notebooks' links to a file are gathered in one, and then come the file's own."""
    (folder, page), kinds = lab, labels()
    incoming = sorted(labels_wanted().get(file, [""]), reverse=True)  # the first finds it closed
    assert all(each[:8] in ("", "cell-id=") for each in incoming) or file.endswith(".md")
    text = "\n\n".join(f"[{file}#{label}]({file}{label and '#'}{label})" for label in incoming)
    name = f"to-{re.sub(r'[^a-z0-9]', '', file)}.ipynb"
    start = nbformat.read(NOTEBOOKS[0], 4)
    start.cells = [nbformat.v4.new_markdown_cell(text)]
    nbformat.write(start, folder / name)
    page.evaluate(OPEN_ALONE, name)
    page.locator(".jp-RenderedMarkdown a[href*='/files/']").last.wait_for()

    own = links(nbformat.read(folder / file, 4)) if file.endswith(".ipynb") else ()
    own = sorted(link[1:] for link in own if link.startswith("#"))
    missed = []
    for label, outside in [*((each, True) for each in incoming), *((each, False) for each in own)]:
        figure = kinds.get(label.removeprefix("cell-id="), [""])[0] == "Figure"
        # On a busy machine a notebook's layout can shift after a click, so its own links get two.
        clicks = range(1 if outside else 2)
        if not any(page.evaluate(IN_THE_LAB, [file, label, figure, outside]) for _ in clicks):
            missed.append((label, "from outside" if outside else "from inside"))
    assert not missed, missed
