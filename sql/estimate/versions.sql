-- An estimated μ table has one version for each stationary period.
SELECT period AS version, CASE WHEN count(*) OVER () > 1 THEN min(window_start) END AS valid_from
FROM window_periods
GROUP BY period
