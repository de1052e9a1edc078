"""The tables that people write by hand: μ, mixes, the catalogue and a target policy."""
