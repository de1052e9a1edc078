{% set moments = ["weight", "reward_sum", "reward_squares", "regret", "gap_squares"] %}
{# Today's `table` from a run of format 1, or nothing where the stored table will do. #}
{# That format has no weights: every row weighs 1. #}
{% if table.startswith("regret_by_") and is_stored %}
SELECT *, rounds::DOUBLE AS weight FROM main.{{ table }}
{% elif table == "strata" %}
SELECT
    *, rounds::DOUBLE AS weight, optimal_rounds::DOUBLE AS optimal_weight,
    {% for name in moments %}
    {{ name }} AS {{ name }}_w2,
    {% endfor %}
FROM work.strata
{% elif table == "labelled_strata" %}
{% include "regret/labelled_strata.sql" %}
{# Tables that have gained a column, or another name. #}
{% elif table == "run" %}
SELECT *, 0::BIGINT AS rows_pending FROM main.run
{% elif table == "drift" %}
SELECT *, NULL::VARCHAR AS kind FROM main.drift
{% elif table == "context_ids" %}
FROM work.contexts
{% elif table == "design_effects" %}
-- Only the worst case was kept.
SELECT policy_id, design_effect AS unit_size, unit_size AS mix, unit_size AS gap, unit_size AS reward
FROM work.design_effects
{# What was not measured. #}
{% elif table == "hidden_context" %}
SELECT
    policy, 'untested' AS status, false AS distorts, NULL::VARCHAR AS sign,
    'The release that made this run did not test for it.' AS reason,
    policy_id
FROM main.regret_by_policy
JOIN work.policies USING (policy)
{% elif table == "reward_levels" %}
SELECT
    window_id, window_start,
    {% for name in ("level", "level_low", "level_high", "rhythm", "trend") %}
    NULL::DOUBLE AS {{ name }},
    {% endfor %}
    NULL::VARCHAR AS status
FROM work.windows
{# Tables that did not exist, and so are empty. #}
{% elif table == "action_spans" %}
SELECT '' AS action, 0 AS first_window, 0 AS last_window, false AS appeared, false AS gone WHERE false
{% elif table == "better_offers" %}
SELECT policy, context, action, action AS best_action, rounds, 0e0 AS weight, regret
FROM main.regret_by_action
WHERE false
{% elif table == "headroom_figures" %}
SELECT '' AS policy, 0e0 AS headroom, 0e0 AS headroom_low, 0e0 AS headroom_high WHERE false
{% elif table == "incidents" %}
SELECT starts_at, ends_at, NULL::VARCHAR AS reason, 0::BIGINT AS rows_left_out
FROM main.stationary_periods
WHERE false
{% elif table == "mix_aspects" %}
SELECT
    policy_id, segment_id, window_id, '' AS kind, '' AS aspect, context_id, '' AS bin,
    0e0 AS rounds, 0e0 AS weight, 0e0 AS weight_w2, 1 AS list_size
FROM work.strata
WHERE false
{% elif table == "reward_accounting" %}
SELECT '' AS outcome, 0::BIGINT AS reward_rows, 0e0 AS reward WHERE false
{% elif table == "reward_delays" %}
SELECT '' AS delay, 0e0 AS delay_seconds, 0::BIGINT AS reward_rows, 0e0 AS share WHERE false
{% endif %}
