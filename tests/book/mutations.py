"""``make mutations``: break lib or the text once for each headline claim, and see a check fail."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def chapter(name):
    return ["--nbval-lax", "--nbval-current-env", f"chapters/{name}.ipynb"]


def probe(study):
    return ["tests/studies/book/test_stored.py", "-k", f"test_a_probe_recomputes and {study}"]


# Each claim: the file, the code to break, what it becomes, and the check that must notice.
MUTATIONS = {
    "reuse learns h3 and h4": (
        "two_layer/rules.py",
        "return first + step.gradient(step.moved(first))",
        "return first + first",
        chapter("05-batch-reuse"),
    ),
    "the paper's activations learn h3": (
        "recipes.py",
        "3: (1, 0.05, 0.1)",
        "3: (1, 0.05, 0)",
        probe("paper_h3"),
    ),
    "the ablation without reuse is matched": (
        "two_layer/rules.py",
        "return 2 * step.gradient(step.z)",
        "return step.gradient(step.z)",
        probe("two_layer_default"),
    ),
    "Phase II turns overlap into error": (
        "two_layer/network.py",
        "reach * (2 * uniform - 1)",
        "0 * uniform",
        probe("two_layer_default"),
    ),
    "the simulation steps as in dimension d": (
        "two_layer/sgd.py",
        "    d = d or w.shape[1]",
        "    d = w.shape[1]",
        ["tests/two_layer/test_simulation.py", "-k", "law_of_the_trainer"],
    ),
    "the absolute loss learns h3 in one pass": (
        "two_layer/losses.py",
        '"absolute": torch.sign',
        '"absolute": linear',
        chapter("04-csq-vs-sq"),
    ),
    "the exponent with reuse": (
        "two_layer/theory/neurons.py",
        "length * (self.plan.recipe.c / self.d)",
        "length * (self.plan.recipe.c / self.d**1.1)",
        probe("reuse_scaling"),
    ),
    "the exponent of online SGD": (
        "two_layer/theory/chain.py",
        "length = torch.addcmul(rest, t, t)",
        "length = t * t",
        probe("online_scaling"),
    ),
    "the tour's loop settles with the chain": (
        "two_layer/theory/chain.py",
        "(1 + move * move * length)",
        "(1 + move * move * length / 2)",
        chapter("01-tour"),
    ),
    "the count is predicted": (
        "two_layer/theory/predictions.py",
        "speed = gamma * signal - gamma**2 / 2 * grid[:, None] * power",
        "speed = gamma * signal",
        ["tests/test_recipes.py", "-k", "predicted_count"],
    ),
    "the network's test error is predicted": (
        "two_layer/theory/population.py",
        "in_step * new)",
        "0 * new)",
        probe("error_forecast"),
    ),
    "the refined estimator is exact": (
        "refined/refinement.py",
        "guess.shape.slopes(p) @ guess.head",
        "torch.ones_like(p)",
        probe("refined_index"),
    ),
    "stage 1 finds the feature": (
        "three_layer/layerwise.py",
        "network.u.copy_(solver(problem, units))",
        "network.u.copy_(network.s / len(network.s))",
        chapter("10-layerwise"),
    ),
    "three layers go below the plateau": (
        "three_layer/layerwise.py",
        "network.c.copy_(solver(",
        "network.c.copy_(0 * solver(",
        probe("rivals"),
    ),
    "the kernel is a fair rival": (
        "baselines.py",
        "pairs[int(validation.argmin())]",
        "pairs[int(validation.argmax())]",
        probe("rivals"),
    ),
    "two layers are a fair rival": (
        "baselines.py",
        "rate, run = min(runs.items()",
        "rate, run = max(runs.items()",
        probe("rivals"),
    ),
    "joint training finds the feature": (
        "three_layer/joint.py",
        '{"v": d**-0.5, "s": 1, "u": 1 / width,',
        '{"v": 0, "s": 0, "u": 1 / width,',
        probe("appendix_a"),
    ),
    "Algorithm 1 learns a polynomial link": (
        "three_layer/conjugate.py",
        "return divided, 1e-8",
        "return divided, 0.1",
        probe("law and not law_"),
    ),
    "the law is measured": (
        "three_layer/conjugate.py",
        "vector: vector, 1e-6",
        "vector: vector, 0.01",
        probe("law_gentle"),
    ),
    "its test error is forecast": (
        "three_layer/theory/forecast.py",
        "+ self._noise**2) * leverages",
        "+ self._noise**2) * leverages.mean(0)",
        probe("law_forecast"),
    ),
    "the knee finds the paper's feature": (
        "three_layer/joint.py",
        "if knee is not None:",
        "if False:",
        probe("error_parts and knee"),
    ),
    "a chapter's number is the measured one": (
        "../chapters/07-counting-samples.ipynb",
        "as one pass, with a power of 1.9. (",
        "as one pass, with a power of 1.8. (",
        ["tests/book/test_numbers.py"],
    ),
    "so is the README's": (
        "../README.md",
        "89d at d = 16,384",
        "88d at d = 16,384",
        ["tests/book/test_numbers.py"],
    ),
    "the Hermite basis is orthonormal": (
        "hermite.py",
        "rows[k - 1]) / math.sqrt(k + 1))",
        "rows[k - 1]) / (k + 1))",
        chapter("02-hermite"),
    ),
}


def caught(file, old, new, check):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("lib", "tests", "chapters"):
            shutil.copytree(ROOT / name, Path(folder) / name)
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, folder)
        broken = Path(folder) / "lib" / file
        if broken.read_text().count(old) != 1:
            sys.exit(f"{file} should have the code to break exactly once: {old}")
        broken.write_text(broken.read_text().replace(old, new))
        run = subprocess.run(
            [sys.executable, "-m", "pytest", "-x", *check],
            cwd=folder,
            env={**os.environ, "PYTHONPATH": folder},
            capture_output=True,
            text=True,
        )
    return run.returncode == 1 and "AssertionError" in run.stdout


if __name__ == "__main__":
    missed = 0
    for claim, mutation in MUTATIONS.items():
        found = caught(*mutation)
        print(f"{claim:42}{'caught by' if found else 'MISSED BY'} {mutation[-1][-1]}", flush=True)
        missed += not found
    sys.exit(missed)
