-- One row per policy, least regret a round first, with the figures that the terminal sets beside it.
SELECT
    policies.*,
    pooled.avg_regret AS pooled_regret,
    pooled.coverage,
    observed.regret AS max_empirical_mean,
    trends.mix_status AS trend_mix
FROM regret_by_policy AS policies
JOIN (FROM regret_by_mix WHERE mix = 'pooled') AS pooled USING (policy)
JOIN (FROM regret_by_comparator WHERE comparator = 'max_empirical_mean') AS observed USING (policy)
LEFT JOIN (FROM trends WHERE segment IS NULL) AS trends USING (policy)
ORDER BY pooled_regret, policy
