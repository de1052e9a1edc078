-- @table lookup
{% from "macros/labels.sql" import joined, label, parts %}
-- One row per policy and segment as logged, with their labels. Ids count from 0 in label order.
WITH split AS (
    SELECT *, {{ label("policy_0") }} AS policy, {{ parts(log.keys.segment) }} AS parts
    FROM {{ ref("raw_groups") }}
),
labelled AS (
    SELECT *, {{ joined("parts") }} AS segment FROM split
)
SELECT
    *,
    {% for name in ("policy", "segment") %}
    CASE WHEN {{ name }} IS NOT NULL
        THEN (dense_rank() OVER (ORDER BY {{ name }} NULLS LAST) - 1)::SMALLINT
    END AS {{ name }}_id,
    {% endfor %}
FROM labelled
