"""Where the book's sources and pages are, and the window in which the tests view them."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SITE = ROOT / "_build" / "html"
NOTEBOOKS = sorted(ROOT.glob("chapters/*.ipynb"))
VIEWPORT = {"width": 1280, "height": 900}
