-- For contexts and for actions: signs that the labels are ids or measurements.
{% for name in ("context", "action") %}
{{ "UNION ALL" if not loop.first }}
SELECT
    '{{ name }}' AS label,
    count(*) AS labels,
    coalesce(sum(rounds), 0)::BIGINT AS rounds,
    coalesce(sum(rounds) FILTER (rounds <= 2), 0)::BIGINT AS rare_rounds,
    count(*) FILTER (regexp_matches({{ name }}, '(^|")-?\d+\.\d{4,}(e-?\d+)?("|$)')) AS measured
FROM (
    SELECT {{ name }}, sum(rounds) AS rounds
    FROM {{ ref("logged_pairs") }}
    WHERE {{ name }} IS NOT NULL
    GROUP BY {{ name }}
)
{% endfor %}
