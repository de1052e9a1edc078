{% set most_misleading %}
    reversed DESC, mix_status = 'mismatched' DESC, different_mu DESC, abs(adjusted_diff) DESC, policy, segment, a, b
{% endset %}
-- A few comparisons of each kind, the most misleading first, with the kind's totals.
WITH kinds AS NOT MATERIALIZED (
    SELECT
        *,
        CASE WHEN dimension = 'policy' AND segment IS NOT NULL THEN 'policy_in_segment' ELSE dimension END
            AS kind
    FROM {{ ref("comparisons") }}
),
totals AS (
    SELECT
        kind,
        count(*) AS total,
        count(*) FILTER (mix_status = 'mismatched') AS total_mismatched,
        count(*) FILTER (mix_status = 'undetermined') AS total_undetermined,
        count(*) FILTER (different_mu) AS total_different_mu
    FROM kinds
    GROUP BY kind
),
chosen AS (
    {% for kind in kinds %}
    {{ "UNION ALL" if not loop.first }}
    (FROM kinds WHERE kind = {{ kind | literal }} ORDER BY {{ most_misleading }} LIMIT {{ most }})
    {% endfor %}
)
FROM chosen JOIN totals USING (kind) ORDER BY kind, {{ most_misleading }}
