"""Seeded bandit simulations with real learners, for the demo, the tests and the benchmarks."""
