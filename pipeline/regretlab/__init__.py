"""Regret from contextual bandit logs."""
