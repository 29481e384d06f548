"""``make cover``: draw the picture on the landing page and in the README, from stored studies."""

from pathlib import Path

import pandas as pd

from lib import features, stein_residuals
from lib.display import COLORS, band, figure, log_ticks
from lib.display.style import render
from lib.studies import load

top, bottom = axes = figure(2, height=6, yscale="log")

race = pd.concat(map(load, ["race_samples", "race_far"]), ignore_index=True)
race = race.query("degree == 4").eval("cost = samples / d")
for method, name, label, place in (
    ("paper", "other", "each batch twice, the theorem's polynomials", (64, 4700)),
    ("one pass", "online", "each batch once", (330, 13)),
    ("log cosh", "reuse", "each batch twice,\nlog cosh", (2500, 28)),
):
    band(top, race[race.method == method], "d", "cost", color=COLORS[name], lw=2)
    top.text(*place, label, color=COLORS[name], fontweight="bold")
log_ticks(top, [64, 256, 1024, 4096, 16384])
top.set(
    title="Two layers, finding one direction",
    xlabel="dimension $d$",
    ylabel="samples per dimension",
    ylim=(6, 15_000),
)

cubes = load("law").query("feature == 'quadratic' and link == 'z^3'")
for d, color in zip((24, 48, 96), ("#79CFB4", COLORS["three layers"], "#00402E")):
    band(bottom, cubes[cubes.d == d], "ratio", "error", color=color, label=f"$d = {d}$")
parts = stein_residuals(lambda z: z**3, features.quadratic(96))
bottom.axhline(parts.plateau / parts.variance, color=COLORS["kernel"], label="a kernel's plateau")
log_ticks(bottom, [2, 8, 32, 128])
bottom.set(
    title="Three layers, learning the cube of a quadratic",
    xlabel="samples for each stage / number of quadratics",
    ylabel="test error",
)
bottom.legend(loc="lower left")

render(axes).save(Path(__file__).parent.parent / "_static" / "two-results.png", optimize=True)
