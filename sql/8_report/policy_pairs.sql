-- Every pair of policies, over the whole log and over its last quarter.
SELECT
    dimension, a, b, adjusted_diff, adjusted_low, adjusted_high, reward_low, reward_high,
    overlap, mix_status, reversed, different_mu, disjoint_periods
FROM main.comparisons
WHERE dimension IN ('policy', 'policy_recent') AND segment IS NULL
ORDER BY a, b
