-- @table
-- An estimated μ has one version for each stationary period. As a reward model it has just one.
{% if settings.evaluating %}
FROM {{ ref("supplied_versions") }}
{% else %}
SELECT period AS version, CASE WHEN count(*) OVER () > 1 THEN min(window_start) END AS valid_from
FROM {{ ref("window_periods") }}
GROUP BY period
{% endif %}
