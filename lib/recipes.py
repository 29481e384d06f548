"""Named settings for both papers' algorithms. Vary one with its ``replace`` method."""

import math

from lib._support import checks
from lib.three_layer.monomials import dimension
from lib.three_layer.recipe import ThreeLayerRecipe
from lib.three_layer.solvers import ConjugateGradient, Ridge
from lib.two_layer.activations import RandomSigns
from lib.two_layer.recipe import LONE, Recipe

__all__ = ["algorithm_one", "default", "layerwise", "lone_neuron", "paper", "theorem_one", "wide"]


def default() -> Recipe:
    """What :func:`lib.fit_two_layer` does when it is given no recipe."""
    return Recipe()


def paper(degree: int) -> Recipe:
    """Batch reuse with its paper's activations, for a link of which only the degree is known.

    Each neuron has its own polynomial activation with random signs, as in Lemma 3. Batches are
    reused in weak recovery only, and Phase II has fresh samples. Give it about ``1500 d`` samples
    at degree 3 and ``6000 d`` at degree 4. From degree 5 on, most runs fail. Its loss, batch,
    schedule, degree and step sizes differ from the proof's: see :doc:`departures`.

    >>> paper(degree=3).activation
    RandomSigns(sizes=(1.0, 0.05, 0.1))
    """
    degree = checks.integer("degree", degree, most=20)
    stated = Recipe(strong_reuse=False, held_out=0.1, batch_size=32, bias_range=4, weak=0.3)
    # A step is a polynomial in the label, of high degree. Small top coefficients tame its tails.
    if degree <= 3:
        sizes = {1: (1.0,), 2: (1, 0.3), 3: (1, 0.05, 0.1)}[degree]
        return stated.replace(activation=RandomSigns(sizes), c=0.4, gamma=0.03, final_gamma=0.005)
    if degree == 4:  # an even link needs a large r_2, which gives y**2 its signal
        activation, gamma = RandomSigns((0.3, 1, 0.03, 0.1)), 0.01
    else:
        activation, gamma = RandomSigns((1, 0.15, 0.15) + (0.03,) * (degree - 3)), 0.005
    return stated.replace(activation=activation, c=0.05, gamma=gamma, final_gamma=0.0005)


def lone_neuron() -> Recipe:
    """What the chain, the drift and the predictions assume when they are given no recipe.

    That is ``log cosh(z + 0.5)``, batches of one, and a step that never shrinks. They also give
    the neuron its best start, which no recipe can do for a network.

    >>> lone_neuron()
    Recipe(activation=SpreadLogCosh(low=0.5, high=0.5), weak=1, batch_size=1)
    """
    return LONE


def layerwise() -> ThreeLayerRecipe:
    """What :func:`lib.fit_three_layer` does when it is given no recipe."""
    return ThreeLayerRecipe()


def wide() -> ThreeLayerRecipe:
    """The three-layer paper's Algorithm 1 with its even split, for D in the hundreds of thousands.

    With a wide inner layer and no decay, stage 1 is least squares on the polynomials of degree at
    most k. That takes a dozen passes over the samples, and nothing of size D by D. The inputs must
    be near standard Gaussian, and stage 1 needs 2D of them or more.

    >>> wide()
    ThreeLayerRecipe(width=inf, stage_one=ConjugateGradient(penalty=0), held_out=0.5)
    """
    return ThreeLayerRecipe(width=math.inf, stage_one=ConjugateGradient(0), held_out=0.5)


def algorithm_one(d: int, degree: int) -> ThreeLayerRecipe:
    """Algorithm 1 with real neurons, near the limit of :func:`wide`, for D in the thousands.

    The inner layer is only a little wider than D, with a decay too small to matter, and is fitted
    in a few passes over the samples. The head is the default one.

    >>> algorithm_one(30, degree=3)
    ThreeLayerRecipe(width=6820, stage_one=ConjugateGradient(penalty=0.0001), held_out=0.5)
    """
    width = (5 * dimension(d, checks.degree("degree", degree, 1)) + 3) // 4
    return ThreeLayerRecipe(width=width, stage_one=ConjugateGradient(1e-4), held_out=0.5)


def theorem_one(d: int, degree: int, alpha: float = 0.5) -> ThreeLayerRecipe:
    """The widths, weight decays and even split of the three-layer paper's Theorem 1.

    The theorem asks for ``2 * d**(degree + 3 * alpha)`` samples in all. Each stage is solved in
    closed form, which is the limit of its gradient descent.

    >>> theorem_one(16, degree=2).width
    1024
    """
    d, degree = checks.integer("d", d), checks.integer("degree", degree, most=10)
    alpha = checks.number("alpha", alpha, high=1)
    return ThreeLayerRecipe(
        width=round(d ** (degree + alpha)),
        head_width=round(d**alpha),
        stage_one=Ridge(penalty=1.0),  # xi = 2 * width / d**(degree + alpha) = 2
        stage_two=Ridge(penalty=1.0),
        held_out=0.5,
    )
