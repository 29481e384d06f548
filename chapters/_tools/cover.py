"""``make cover``: draw the picture on the landing page and in the README, from stored studies."""

from pathlib import Path

import pandas as pd

from lib import dimension
from lib.display import COLORS, band, figure, log_ticks
from lib.display.style import render
from lib.studies import load
from lib.studies.book.power_law import GENTLE, kernel_needs

top, bottom = axes = figure(2, height=6, yscale="log")

race = pd.concat(map(load, ["race_samples", "race_far"]), ignore_index=True)
race = race.query("degree == 4").eval("cost = samples / d")
for method, name, label, place in (
    ("paper", "other", "each batch twice, polynomial activations", (64, 4700)),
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

law, forecast = load("law_gentle"), load("law_predicted")
forecast = forecast[forecast.link == GENTLE]
for feature, k, marker, color in (
    ("direction", 1, "o", "#5FC4A4"),
    ("quadratic", 2, "s", COLORS["three layers"]),
    ("parity", 3, "^", "#00402E"),
):
    counts = law[law.feature == feature].groupby("d").samples.median()
    sizes = [dimension(d, k) for d in counts.index]
    bottom.plot(sizes, counts, marker, color=color, ms=5, label=f"$k = {k}$")
    kernel = [kernel_needs(feature, d) for d in counts.index]
    bottom.plot(sizes, kernel, "--", color=COLORS["kernel"])
    bottom.plot(sizes, forecast[forecast.feature == feature].samples, "k", lw=0.7, zorder=1)
bottom.text(70, 2e7, "a kernel, in theory", color=COLORS["kernel"], fontweight="bold")
bottom.text(
    6000, 3000, "three layers, and\ntheir forecast", color=COLORS["three layers"], fontweight="bold"
)
bottom.set(
    title="Three layers, finding a feature of degree $k$",
    xlabel=r"the feature's coefficients, $D \approx d^k / k!$",
    ylabel="samples",
    xscale="log",
)
bottom.legend(loc="upper left", ncols=3, frameon=False, columnspacing=0.5, handletextpad=0)

render(axes).save(Path(__file__).parent.parent / "_static" / "two-results.png", optimize=True)
