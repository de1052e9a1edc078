-- One row per version and listed pair. μ* is over every listed action, played or not.
SELECT
    version, pair_id, context_id, mu,
    max(mu) OVER (PARTITION BY version, context_id) AS mu_star,
    CASE WHEN isfinite(mu_star - mu) THEN mu_star - mu END AS gap
FROM listed_means
JOIN pairs USING (context, action)
