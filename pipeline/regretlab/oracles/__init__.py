"""The ways to give each round its `mu` and `mu_star`."""
