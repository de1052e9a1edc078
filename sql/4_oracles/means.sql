-- @table lookup
-- One row per version and listed pair. μ* is over every listed action, played or not.
-- mean_id is a slice's mean_offset plus pair_id: DuckDB joins ten times faster on one dense key.
SELECT
    (version - 1) * (SELECT count(*) FROM {{ ref("pairs") }}) + pair_id AS mean_id,
    version, pair_id, context_id, mu, true AS has_mu,
    max(mu) OVER (PARTITION BY version, context_id) AS mu_star,
    CASE WHEN isfinite(mu_star - mu) THEN mu_star - mu END AS gap
FROM {{ ref(oracle.means) }}
JOIN {{ ref("pairs") }} USING (pair_id)
