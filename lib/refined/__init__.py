"""An estimator that joins both papers' ideas: transform the labels, then refine the feature."""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
