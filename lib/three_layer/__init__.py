"""Three layers and hierarchical polynomials: Wang, Nichani and Lee (arXiv 2311.13774)."""
