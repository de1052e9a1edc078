-- The chosen policies together, in each of some contexts or else in all of them: over the whole log,
-- and in the last windows that hold enough rounds of the live ones, or a quarter of them.
-- Those from window `since` on are late in any case.
WITH by_window AS (
    SELECT
        {{ "context" if contexts else "NULL AS context" }}, window_id,
        policy IN {{ live | literal }} AS is_live,
        sum(rounds) AS rounds, fsum(weight) AS weight, fsum(regret) AS regret,
        fsum(reward_sum) AS reward, fsum(best_reward) AS best
    FROM {{ ref("labelled_strata") }}
    WHERE policy IN {{ policies | literal }}
    {% if contexts %}
        AND context IN {{ contexts | literal }}
    {% endif %}
    GROUP BY ALL
),
marked AS (
    SELECT
        *,
        sum(rounds) OVER (own ORDER BY window_id DESC) - rounds AS later_rounds,
        is_live AND (
            window_id >= {{ since }} OR later_rounds < least({{ rounds }}, sum(rounds) OVER own / 4)
        ) AS is_late
    FROM by_window
    WINDOW own AS (PARTITION BY context, is_live)
)
SELECT
    context, fsum(weight) AS weight, fsum(regret) AS regret, fsum(best) AS best,
    min(window_id) FILTER (is_late) AS late_from,
    sum(rounds) FILTER (is_late) AS late_rounds,
    fsum(weight) FILTER (is_late) AS late_weight,
    fsum(regret) FILTER (is_late) AS late_regret,
    fsum(reward) FILTER (is_late) AS late_reward,
    fsum(best) FILTER (is_late) AS late_best
FROM marked
GROUP BY context
