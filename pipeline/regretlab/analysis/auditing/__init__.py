"""Tests the plays of each policy against the propensities that it logged."""
