-- @table
{% set most_cells = 300000 %}
-- One row per context played. The tests take time by the cell, so of a very wide log they get
-- only the busiest contexts.
WITH cell_counts AS (
    SELECT context_id, count(*) AS cells
    FROM (SELECT DISTINCT policy_id, window_id, context_id, pair_id FROM {{ ref("scored_cells") }})
    GROUP BY context_id
),
shares AS (
    SELECT context_id, sum(rounds) / sum(sum(rounds)) OVER (PARTITION BY policy_id) AS share
    FROM {{ ref("strata") }}
    GROUP BY policy_id, context_id
)
SELECT
    context_id,
    sum(cells) OVER (ORDER BY share DESC, context_id) - cells < {{ most_cells }} AS is_tested
FROM cell_counts
JOIN (SELECT context_id, max(share) AS share FROM shares GROUP BY context_id) USING (context_id)
