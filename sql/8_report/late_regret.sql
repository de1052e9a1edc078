-- The chosen policies together, over the whole log and from a window on: in each of some contexts,
-- or else in all of them.
SELECT
    {{ "context," if contexts }}
    fsum(weight) AS weight, fsum(regret) AS regret,
    coalesce(sum(rounds) FILTER (is_late), 0) AS late_rounds,
    fsum(weight) FILTER (is_late) AS late_weight,
    fsum(regret) FILTER (is_late) AS late_regret,
    fsum(reward_sum) FILTER (is_late) AS late_reward
FROM (SELECT *, window_id >= {{ first }} AS is_late FROM {{ ref("labelled_strata") }})
WHERE policy IN {{ policies | literal }}
{% if contexts %}
    AND context IN {{ contexts | literal }}
GROUP BY context
{% endif %}
