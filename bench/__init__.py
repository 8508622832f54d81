"""rosgate's benchmarks. docs/performance.md explains them."""
