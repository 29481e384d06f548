"""For each study, the cells that the tests recompute, and how far their results may move.

A query picks the first cell that it finds, and there is one for every method and every control.
The tolerance is relative, and allows for rounding that differs between machines.
"""

PROBES = {
    "simulation_check": (
        0.05,
        ["method == 'trainer' and ratio == 30", "method == 'simulation' and ratio == 30"],
    ),
    "two_layer_default": (
        0.03,
        [
            "d == 128 and degree == 3 and reuse",
            "d == 128 and degree == 4 and reuse",
            "d == 512 and not reuse",
        ],
    ),
    "online_escape": (0.03, ["d == 128 and shift == 1"]),
    "random_links": (0.03, ["`index` == 1"]),
    "recipe": (0.03, ["change == 'averaging'", "change == 'fresh rows'"]),
    "two_layer_curves": (0.03, ["ratio == 200"]),
    "paper_h3": (0.1, ["d == 256 and reuse", "d == 512 and not reuse"]),
    "paper_larger_top": (0.1, ["reuse", "not reuse"]),
    "paper_curves": (0.1, ["ratio == 1000 and reuse", "ratio == 2000 and not reuse"]),
    "paper_links": (0.2, ["reuse", "not reuse"]),
    "paper_escape": (0.01, ["reuse", "not reuse"]),
    "theorem_two": (0.01, ["d == 256"]),
    "weak_recovery": (0.01, ["d == 256"]),
    "theorem_four": (0.03, ["d == 16 and epsilon == 0.1"]),
    "paper_swaps": (
        0.1,
        ["swap == 'batches of 32' and ratio == 1000", "swap == 'log cosh' and ratio == 250"],
    ),
    "race_tuning": (0.01, []),  # rounding changes the path of a search; the race runs what it found
    "race_samples": (
        0.25,
        [
            "method == 'paper' and d == 256",
            "method == 'one pass' and d == 256",
            "method == 'log cosh' and d == 256",
        ],
    ),
    "race_burst": (0.25, ["not burst and d == 4096"]),
    "race_cautious": (0.25, ["degree == 3 and d == 64"]),
    "race_far": (0.01, []),  # a cell takes up to an hour
    "race_error": (
        0.25,
        [
            "method == 'paper' and d == 256",
            "method == 'one pass' and d == 256",
            "method == 'log cosh' and d == 256",
        ],
    ),
    "loss_error": (
        0.15,
        ["method == 'reuse'", "method == 'absolute'", "method == 'huber'", "method == 'squared'"],
    ),
    "absolute_samples": (0.25, ["d == 256"]),
    "reuse_scaling": (0.01, ["d == 64 and degree == 3", "d == 1024 and degree == 4"]),
    "online_scaling": (0.01, ["d == 64 and degree == 3", "d == 64 and degree == 4"]),
    "online_tuning": (0.01, ["d == 32 and boost == 2"]),
    "online_tuned": (0.01, ["d == 64 and degree == 4"]),
    "plain_training": (
        0.1,
        ["method == 'full batch' and ratio == 128", "method == 'online' and ratio == 256"],
    ),
    "multi_pass": (
        0.1,
        ["method == '40 passes'", "method == 'one pass'", "method == '40 times the data'"],
    ),
    "three_layer_default": (0.01, ["link == 'tanh 3z'"]),
    "three_layer_curves": (
        0.01,
        [
            "feature == 'quadratic' and ratio == 10",
            "feature == 'hermite' and ratio == 10",
            "feature == 'parity' and ratio == 10",
        ],
    ),
    "error_floor": (0.01, ["d == 8"]),
    "rivals": (
        0.03,
        [
            "method == 'three layers' and rows == 9000",
            "method == 'kernel' and rows == 2250",
            "method == 'two layers' and rows == 2250",
        ],
    ),
    "first_stage": (
        0.01,
        [
            "method == 'ridge' and ratio == 20",
            "method == 'one step' and ratio == 20",
            "method == 'one step, h2' and ratio == 20",
        ],
    ),
    "law": (
        0.03,
        [
            "feature == 'quadratic' and d == 12 and ratio == 64",
            "feature == 'hermite' and d == 12 and ratio == 64",
            "feature == 'parity' and d == 12 and ratio == 64",
        ],
    ),
    "law_forecast": (
        0.01,
        [
            "feature == 'quadratic' and d == 12 and ratio == 64",
            "feature == 'hermite' and d == 12 and ratio == 64",
            "feature == 'parity' and d == 12 and ratio == 64",
        ],
    ),
    "law_far": (
        0.03,
        [
            "feature == 'quadratic' and d == 30",
            "feature == 'hermite' and d == 30",
            "feature == 'parity' and d == 30",
        ],
    ),
    "theorem_one": (0.01, ["method == 'theorem' and d == 12", "method == 'our head' and d == 12"]),
    "law_gentle": (
        0.03,
        [
            "feature == 'direction'",
            "feature == 'quadratic'",
            "feature == 'dense'",
            "feature == 'parity'",
        ],
    ),
    "law_cube": (
        0.03,
        [
            "feature == 'direction'",
            "feature == 'quadratic'",
            "feature == 'dense'",
            "feature == 'parity'",
        ],
    ),
    "law_kernel": (0.03, ["feature == 'direction'", "feature == 'quadratic'"]),
    "law_predicted": (
        0.05,
        [
            "feature == 'direction'",
            "feature == 'quadratic'",
            "feature == 'dense'",
            "feature == 'parity'",
        ],
    ),
    "appendix_a": (0.15, ["d == 16 and ratio == 1"]),
    "appendix_a_32": (0.15, ["ratio == 0.25"]),
    "appendix_a_40": (0.02, ["ratio < 0.1"]),
    "error_parts": (
        0.25,
        [
            "method == 'paper' and d == 16",
            "method == 'longer' and d == 16",
            "method == 'faster head' and d == 16",
            "method == 'knee' and d == 16",
            "method == 'both' and d == 16",
        ],
    ),
    "joint_samples": (
        0.15,
        ["feature == 'hermite' and link == 'tanh 3z'", "feature == 'dense' and link == 'tanh 3z'"],
    ),
    "transition": (
        0.15,
        ["method == 'joint' and ratio == 1", "method == 'perceptron' and ratio == 8"],
    ),
    "error_forecast": (0.05, ["link == 'h₃ − h₂/2' and ratio == 100"]),
    "tuned_recipes": (0.1, ["link == 'sin 2z'"]),
    "refined_index": (0.01, ["link == 'h4' and ratio == 5"]),
    "refined_features": (
        0.01,
        [
            "feature == 'quadratic' and link == 'z^3' and ratio == 8",
            "feature == 'hermite' and link == 'z^3' and ratio == 8",
            "feature == 'parity' and link == 'z^3' and ratio == 8",
        ],
    ),
    "refined_rival": (
        0.03,
        [
            "feature == 'quadratic' and link == 'z^3' and ratio == 32",
            "feature == 'hermite' and link == 'z^3' and ratio == 32",
            "feature == 'parity' and link == 'z^3' and ratio == 32",
        ],
    ),
    "refined_links": (
        0.25,
        [
            "feature == 'linear' and link == 'tanh 2z'",
            "feature == 'quadratic' and link == 'tanh 2z'",
        ],
    ),
    "refined_noise": (
        0.05,
        ["feature == 'linear' and ratio == 32", "feature == 'quadratic' and ratio == 32"],
    ),
    "one_step": (0.01, ["seed == 0"]),
    "full_batch": (0.1, ["reuse", "not reuse"]),
    "extragradient": (0.1, ["method == 'extragradient'", "method == 'SGD'"]),
    "walk_tuning": (0.2, ["change == 'normalised' and size == 0.1"]),
    "walk": (
        0.2,
        ["change == 'ordinary epochs'", "change == 'interpolated'", "change == 'one pass'"],
    ),
    "walk_far": (0.01, []),  # a cell takes minutes, and "walk" probes the same function
    "walk_once": (
        0.2,
        [
            "change == 'a tuned step, one pass'",
            "change == 'normalised, one pass'",
            "change == 'normalised, shrinking, one pass'",
        ],
    ),
    "walk_rescaled": (0.2, ["change == 'rescaled, one pass'", "change == 'rescaled, epochs'"]),
    "walk_longer": (0.2, ["change == 'normalised'", "change == 'ordinary epochs'"]),
    "pass_race": (
        0.2,
        ["method == 'reused' and d == 64 and seed == 2", "method == 'fresh' and d == 64"],
    ),
    "pass_ladder": (0.25, ["d == 64"]),
    "bump_tuning": (0.01, ["d == 8"]),
    "bump": (0.01, ["d == 8 and reuse", "d == 8 and not reuse"]),
    "multi_index": (0.05, ["target == 'z1 z2 z3' and reuse", "target == 'z1 z2 z3' and not reuse"]),
    "product_search": (
        0.1,
        ["target == 'z1 z2 z3' and reuse", "target == 'sign(z1 z2 z3)' and not reuse"],
    ),
    "stein_bound": (
        0.01,
        [
            "feature == 'quadratic'",
            "feature == 'hermite'",
            "feature == 'parity'",
            "feature == 'dense'",
            "link == 'tanh z'",
        ],
    ),
    "dense_stein": (0.01, ["feature == 'dense'", "feature == 'hermite' and link == 'tanh z'"]),
    "known_form": (0.15, ["d == 16"]),
    "two_features": (
        0.15,
        ["link == 'tanh 2p1 + |p2|' and width == 1", "link == 'p1 p2' and width == 2"],
    ),
}
