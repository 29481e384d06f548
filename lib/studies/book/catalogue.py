"""Load and remake the book's studies, which ship with the package as tables."""

import inspect
import os
import warnings
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import pandas as pd
import torch

from lib._support import checks
from lib._support.alerts import FitWarning
from lib.studies.book import (
    bump,
    dense_features,
    few_samples,
    forecasts,
    joint_training,
    known_form,
    layerwise,
    many_passes,
    multi_index,
    paper_recipe,
    plain_training,
    polynomial_links,
    power_law,
    published,
    race,
    recovery,
    sample_counts,
    two_features,
)
from lib.studies.book.study import TABLES, Quickest, Study
from lib.studies.sweeps import keyed_cells, sweep
from lib.studies.table import Table, by_cell, keyed, read_table

STUDIES: dict[str, Study] = {
    "simulation_check": Study(recovery.simulation_check),
    "two_layer_default": Study(recovery.default_fit),
    "online_escape": Study(recovery.online_escape),
    "random_links": Study(recovery.random_link_fit),
    "recipe": Study(recovery.recipe),
    "two_layer_curves": Study(recovery.learning_curve),
    "paper_h3": Study(paper_recipe.paper_fit),
    "paper_larger_top": Study(paper_recipe.larger_top),
    "paper_curves": Study(paper_recipe.paper_fit),
    "paper_links": Study(paper_recipe.paper_fit),
    "paper_escape": Study(paper_recipe.paper_escape),
    "theorem_two": Study(paper_recipe.theorem_two),
    "weak_recovery": Study(paper_recipe.weak_recovery, version=2),
    "theorem_four": Study(paper_recipe.theorem_four),
    "paper_swaps": Study(paper_recipe.paper_swap),
    "race_tuning": Study(race.race_tuning),
    "race_samples": Study(race.race_samples, version=2),
    "race_far": Study(race.race_samples, version=2),
    "race_error": Study(race.race_error, version=2),
    "loss_error": Study(race.loss_error),
    "absolute_samples": Study(race.absolute_samples),
    "reuse_scaling": Study(sample_counts.reuse_time),
    "online_scaling": Study(sample_counts.online_time),
    "online_tuning": Study(sample_counts.online_time),
    "online_tuned": Study(
        sample_counts.online_time, Quickest("online_tuning", ["degree", "d"], "boost")
    ),
    "plain_training": Study(plain_training.plain_training),
    "multi_pass": Study(plain_training.multi_pass),
    "three_layer_default": Study(layerwise.layerwise),
    "three_layer_curves": Study(layerwise.layerwise),
    "error_floor": Study(layerwise.layerwise),
    "rivals": Study(layerwise.rivals),
    "first_stage": Study(layerwise.first_stage),
    "law": Study(polynomial_links.law),
    "law_forecast": Study(polynomial_links.law_forecast),
    "law_far": Study(polynomial_links.law_far),
    "theorem_one": Study(polynomial_links.theorem_one),
    "law_gentle": Study(power_law.law_samples),
    "law_cube": Study(power_law.law_samples),
    "law_kernel": Study(power_law.law_kernel),
    "law_predicted": Study(power_law.law_predicted),
    "appendix_a": Study(joint_training.appendix_a),
    "appendix_a_32": Study(joint_training.appendix_a),
    "appendix_a_40": Study(joint_training.appendix_a),
    "error_parts": Study(joint_training.error_parts),
    "joint_samples": Study(joint_training.joint_samples),
    "transition": Study(joint_training.transition),
    "error_forecast": Study(forecasts.error_forecast),
    "tuned_recipes": Study(forecasts.tuned_recipe),
    "refined_index": Study(few_samples.refined),
    "refined_features": Study(few_samples.refined),
    "refined_rival": Study(few_samples.layerwise_rival),
    "refined_links": Study(few_samples.refined),
    "refined_noise": Study(few_samples.refined),
    "one_step": Study(published.one_step),
    "full_batch": Study(published.full_batch),
    "extragradient": Study(published.extragradient),
    "walk_tuning": Study(many_passes.walk),
    "walk": Study(many_passes.walk, Quickest("walk_tuning", ["change", "d"], "size")),
    "walk_far": Study(many_passes.walk),
    "walk_once": Study(many_passes.walk),
    "walk_longer": Study(many_passes.walk),
    "pass_race": Study(many_passes.pass_race, version=2),
    "pass_ladder": Study(many_passes.pass_ladder),
    "bump_tuning": Study(bump.bump_time),
    "bump": Study(bump.bump_time, Quickest("bump_tuning", ["reuse", "d"], "gamma")),
    "multi_index": Study(multi_index.multi_index, version=2),
    "product_search": Study(multi_index.product_search),
    "stein_bound": Study(dense_features.stein_bound),
    "dense_stein": Study(dense_features.dense_stein),
    "known_form": Study(known_form.known_form),
    "two_features": Study(two_features.two_features),
}

Folder = str | os.PathLike[str]


def load(name: str, folder: Folder | None = None) -> pd.DataFrame:
    """The table of a study: the shipped one, or one remade in ``folder``.

    ``STUDIES`` lists the names. A table from another version of its study is refused.
    """
    checks.choice("name", name, STUDIES)
    table = read_table(Path(folder or TABLES) / f"{name}.csv")
    if stale := set(table.made_by) - {STUDIES[name].made_by}:
        raise ValueError(
            f"The table {name} was made by {stale.pop()!r}, and its study is now "
            f"{STUDIES[name].made_by!r}. Remake it with: python -m lib.studies {name}"
        )
    return table


def default_folder() -> Path:
    """In a clone, the shipped tables. An installed package is never written to."""
    in_a_clone = (Path(__file__).parents[3] / "_toc.yml").exists()
    return TABLES if in_a_clone else Path("tables").resolve()


def start_worker() -> None:
    """Prepare a process that computes cells side by side with others."""
    torch.set_num_threads(1)
    warnings.simplefilter("ignore", FitWarning)  # many cells are meant to have too few samples


def remake(
    name: str,
    *,
    folder: Folder | None = None,
    executor: Executor | None = None,
    device: str = "cpu",
) -> pd.DataFrame:
    """Compute a study afresh, and once every cell has run, write ``folder / name.csv``.

    The default folder is that of the shipped tables in a clone, and ``tables`` in the working
    folder when lib is installed. An interrupted run resumes. ``device`` goes to the studies that
    can use a GPU.
    """
    checks.choice("name", name, STUDIES)
    checks.device(device)
    study, table = STUDIES[name], Table(Path(folder or default_folder()) / f"{name}.csv")
    takes_device = "device" in inspect.signature(study.function).parameters
    function = partial(study.function, device=device) if takes_device else study.function
    grid, seeds = study.cells(name, table.path.parent)
    unfinished = Table(table.path.with_suffix(".partial.csv"))
    # Unfinished rows go by their fingerprint, so that none survives an edit in between.
    frame = sweep(function, grid, seeds, path=unfinished.path, executor=executor)
    if frame.failure.any():
        raise RuntimeError(
            f"Cells of {name} failed, so its table is unchanged. See {unfinished.path}."
        )
    unfinished.read()
    rows, computed = by_cell(unfinished.rows.values()), keyed_cells(frame.made_by[0], grid, seeds)
    for old, new in zip(computed, keyed_cells(study.made_by, grid, seeds)):
        table.rows |= {row["cell"]: row for row in keyed(rows[old], study.made_by, new)}
    table.save()
    for leftover in (unfinished.path, Path(f"{unfinished.path}.lock")):
        leftover.unlink(missing_ok=True)
    return frame.assign(made_by=study.made_by)
