"""Two layers and batch reuse: Lee, Oko, Suzuki and Wu (arXiv 2406.01581)."""
