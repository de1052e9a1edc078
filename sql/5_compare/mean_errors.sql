-- @table
-- One row per μ version and played pair: the standard error of its unpooled mean reward. A pair that
-- happened to see no click is taken to vary as its context does, and borrows one row of the log.
WITH totals AS (
    FROM {{ ref("pair_totals") }}
    JOIN (SELECT pair_id, context_id FROM {{ ref("pairs") }}) USING (pair_id)
    JOIN (SELECT version, pair_id, widening FROM {{ ref("estimated_means") }}) USING (version, pair_id)
),
spreads AS (
    SELECT
        *,
        {% for name, over in (("pair", "version, pair_id"), ("context", "version, context_id"), ("log", "version")) %}
        fsum(reward_sum) OVER (PARTITION BY {{ over }}) / fsum(weight) OVER (PARTITION BY {{ over }}) AS {{ name }}_mean,
        reward_squares_w2 - 2 * {{ name }}_mean * reward_sum_w2 + {{ name }}_mean ^ 2 * weight_w2 AS {{ name }}_scatter,
        {% endfor %}
    FROM totals
)
SELECT
    version, pair_id, row_number() OVER (ORDER BY version, pair_id) - 1 AS mean_id,
    sqrt(
        greatest(pair_scatter, weight_w2 * fsum(context_scatter) OVER context / fsum(weight_w2) OVER context, 0)
        + greatest(fsum(log_scatter) OVER log / sum(rounds) OVER log, 0)
    ) / weight * widening AS error
FROM spreads
WINDOW context AS (PARTITION BY version, context_id), log AS (PARTITION BY version)
