# Every public name. Editors and mypy read this file, and so does lib, to load a name on first use.

# The twelve to know first.
from . import features as features
from . import hermite as hermite
from . import reference as reference
from .metrics import feature_correlation as feature_correlation
from .metrics import overlap as overlap
from .metrics import relative_error as relative_error
from .targets import Hierarchical as Hierarchical
from .targets import SingleIndex as SingleIndex
from .three_layer.layerwise import fit_three_layer as fit_three_layer
from .three_layer.recipe import ThreeLayerRecipe as ThreeLayerRecipe
from .two_layer.recipe import Recipe as Recipe
from .two_layer.training import fit_two_layer as fit_two_layer

# isort: split
from . import baselines as baselines
from . import display as display
from . import quadrature as quadrature
from . import recipes as recipes
from . import studies as studies
from ._support.alerts import CloseCallWarning as CloseCallWarning
from ._support.alerts import FitWarning as FitWarning
from ._support.alerts import InputWarning as InputWarning
from ._support.alerts import StallWarning as StallWarning
from .exponents import generative_exponent as generative_exponent
from .exponents import information_exponent as information_exponent
from .exponents import lowest_power as lowest_power
from .limits import best_transform as best_transform
from .limits import limit_overlap as limit_overlap
from .limits import weak_threshold as weak_threshold
from .multi_index import MultiIndex as MultiIndex
from .multi_index import leap_exponent as leap_exponent
from .multi_index import subspace_overlap as subspace_overlap
from .refined.estimator import fit_refined as fit_refined
from .refined.network import RefinedNetwork as RefinedNetwork
from .targets import Target as Target
from .three_layer import solvers as solvers
from .three_layer.error_parts import split_error as split_error
from .three_layer.joint import fit_jointly as fit_jointly
from .three_layer.monomials import dimension as dimension
from .three_layer.network import ThreeLayerNetwork as ThreeLayerNetwork
from .three_layer.network import WideNetwork as WideNetwork
from .three_layer.theory.estimates import estimate_residuals as estimate_residuals
from .three_layer.theory.forecast import LayerwiseForecast as LayerwiseForecast
from .three_layer.theory.residuals import predict_correlation as predict_correlation
from .three_layer.theory.stein import stein_residuals as stein_residuals
from .three_layer.theory.stein import variance_by_degree as variance_by_degree
from .training.fit import Fit as Fit
from .training.whitening import Whitener as Whitener
from .tuning import tune as tune
from .two_layer import activations as activations
from .two_layer import rules as rules
from .two_layer.descent import descend as descend
from .two_layer.head import fit_head as fit_head
from .two_layer.network import TwoLayerNetwork as TwoLayerNetwork
from .two_layer.plain import fit_plain as fit_plain
from .two_layer.recipe import Schedule as Schedule
from .two_layer.simulation import simulate_network as simulate_network
from .two_layer.theory.chain import simulate_overlap as simulate_overlap
from .two_layer.theory.drift import drift as drift
from .two_layer.theory.learning_curve import predict_error as predict_error
from .two_layer.theory.learning_curve import samples_for as samples_for
from .two_layer.theory.oracles import Oracle as Oracle
from .two_layer.theory.predictions import predict_path as predict_path
from .two_layer.theory.predictions import predict_samples as predict_samples

__version__: str
__all__: list[str]
