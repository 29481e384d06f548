"""What a two-layer run will do, found without training it: the chain, its drift, and oracles."""

from lib._support.aliases import on_first_use

__getattr__ = on_first_use(__name__)
