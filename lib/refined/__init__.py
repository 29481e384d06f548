"""An estimator that joins both papers' ideas: transform the labels, then refine the feature."""
