{% from "macros/convert.sql" import text %}
{% from "macros/ids.sql" import match_key %}
{% from "macros/keyed_rows.sql" import keyed_rounds with context %}
{% from "macros/labels.sql" import id_label, object_label %}
{% set keys = "id, action" if settings.reward_action else "id" %}
{% macro matchable(rows) %}
    SELECT
        * EXCLUDE ({{ keys }}), {{ match_key("id", reward_feed.ids_are_numbers) }} AS id,
        {{ match_key("action") ~ " AS action" if settings.reward_action }}
    FROM (
        SELECT * EXCLUDE ({{ keys }}), {{ id_label("id") }} AS id, {{ object_label("action") ~ " AS action" if settings.reward_action }}
        FROM {{ rows }}
    )
{% endmacro %}
-- The rows of sql/2_scan/round_keys.sql that the driver needs: those without a key, and a few for
-- each reward row.
WITH rounds AS ({{ matchable("(" ~ keyed_rounds(layouts, text) ~ ")") }}),
rewards AS ({{ matchable(ref("reward_keys")) }})
SELECT path, file_row, {{ keys }}, tick, passes FROM rounds WHERE id IS NULL {{ "OR action IS NULL" if settings.reward_action }}
UNION ALL
SELECT path, file_row, {{ keys }}, tick, passes
{% if settings.reward_unit %}
-- Of a user's rounds, the two before a reward and the one after it.
FROM (
    SELECT *, max(is_reward) OVER (
        PARTITION BY {{ keys }} ORDER BY tick, is_reward, passes, file, file_row ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING
    ) AS is_near
    FROM (
        SELECT path, file, file_row, {{ keys }}, tick, passes, false AS is_reward
        FROM rounds
        SEMI JOIN rewards USING ({{ keys }})
        {{ "ANTI JOIN " ~ ref("duplicate_rows") ~ " USING (path, file_row)" if settings.id }}
        JOIN {{ ref("log_files") }} USING (path)
        UNION ALL
        SELECT NULL, NULL, NULL, {{ keys }}, tick, NULL, true FROM rewards WHERE id IS NOT NULL
    )
    WHERE tick IS NOT NULL
)
WHERE is_near AND NOT is_reward
{% else %}
FROM rounds SEMI JOIN rewards USING ({{ keys }})
{% endif %}
