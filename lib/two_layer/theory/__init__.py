"""What a two-layer run will do, found without training it: the chain, its drift, and oracles."""
