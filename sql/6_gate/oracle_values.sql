-- One row per entry of the μ table, as the gate's suite sees it.
SELECT CASE WHEN isfinite(mu) THEN mu END AS mu, problem FROM {{ ref("judged_entries") }}
