"""From aggregates to regret, comparisons, an estimated μ and off-policy values."""
