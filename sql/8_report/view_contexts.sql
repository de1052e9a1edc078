-- The costliest contexts of each chosen policy, segment and span of windows.
WITH spans(first_window, last_window, step) AS (
    VALUES {% for span in spans %}({{ span | join(", ") }}){{ ", " if not loop.last }}{% endfor %}

),
totals AS (
    SELECT
        policy, segment, first_window, last_window, context, fsum(regret) AS regret
    FROM {{ ref("labelled_strata") }}
    JOIN spans ON window_id BETWEEN first_window AND last_window
    WHERE policy IN {{ policies | literal }} AND regret > 0
    GROUP BY policy, first_window, last_window, context, GROUPING SETS ((), (segment))
    HAVING segment IS NULL OR list_contains({{ segments | literal }}, segment)
)
SELECT
    policy, segment, first_window, last_window, count(*) AS total, fsum(regret) AS regret,
    max_by({'context': context, 'regret': regret}, (regret, context), {{ most }}) AS contexts
FROM totals
GROUP BY ALL
