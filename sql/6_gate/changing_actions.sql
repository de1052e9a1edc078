-- One row per played action, and whether it came or went with no μ version to say so.
WITH starts AS (
    SELECT window_id, min(window_start) AS window_start, min(supplied_version) AS version
    FROM {{ ref("slices") }}
    GROUP BY window_id
),
{% for end, pick in (("first", "min"), ("last", "max")) %}
listed_{{ end }} AS (
    SELECT action FROM {{ ref("supplied_means") }} WHERE version = (SELECT {{ pick }}(version) FROM starts)
){{ "," if not loop.last }}
{% endfor %}
SELECT
    action, firsts.window_start AS first_start, lasts.window_start AS last_start,
    appeared {{ "AND action IN (FROM listed_first)" if settings.oracle }} AS appeared,
    gone {{ "AND action IN (FROM listed_last)" if settings.oracle }} AS gone
FROM {{ ref("action_spans") }}
JOIN starts AS firsts ON firsts.window_id = first_window
JOIN starts AS lasts ON lasts.window_id = last_window
ORDER BY action
