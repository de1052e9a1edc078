-- One row per round, with the running sum. Each window starts from the stored totals, so a
-- filter on one window sorts only that window.
WITH earlier AS (
    SELECT
        policy,
        window_id,
        coalesce(sum(rounds) OVER before, 0)::BIGINT AS rounds_before,
        coalesce(fsum(regret) OVER before, 0) AS regret_before
    FROM {{ ref("regret_by_window") }}
    WINDOW before AS (
        PARTITION BY policy ORDER BY window_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    rounds.*,
    rounds_before + {{ "(sum(trials) OVER so_far)::BIGINT" if settings.trials else "row_number() OVER so_far" }} AS t,
    regret_before + sum({{ "weight * " if settings.weight }}{{ "trials * " if settings.trials }}gap) OVER so_far AS cumulative_regret
FROM {{ ref("rounds") }}
JOIN earlier USING (policy, window_id)
WINDOW so_far AS (
    PARTITION BY policy, window_id, window_start
    ORDER BY logged_at, file, file_row
    ROWS UNBOUNDED PRECEDING
)
