{% from "macros/ids.sql" import match_key %}
{% set feed = reward_feed %}
-- One row per reward row, with what became of it. `copy` numbers equal rows within a file.
WITH numbered AS (
    SELECT
        * EXCLUDE (id), {{ match_key("id", feed.id_kind) }} AS id,
        row_number() OVER (PARTITION BY id, tick, reward, file_number ORDER BY file_row) AS copy
    FROM {{ ref("reward_rows") }}
),
compared AS (
    SELECT
        *,
        id IS NOT NULL AND file_number > min(file_number) OVER (PARTITION BY id, tick, reward, copy) AS seen_before
    FROM numbered
)
SELECT
    rewards.* EXCLUDE (id, seen_before),
    rounds.path, rounds.file_row AS round_row, rounds.tick AS round_tick,
    rewards.tick - rounds.tick AS delay,
    CASE
        WHEN problem IS NOT NULL THEN 'unreadable'
        {% if feed.is_timed %}
        WHEN seen_before THEN 'repeated'
        {% else %}
        -- Without times, a second click looks like the first. A second delivery repeats a whole file.
        WHEN seen_before AND avg(seen_before::INTEGER) OVER (PARTITION BY file_number) > 0.9 THEN 'repeated'
        {% endif %}
        WHEN rounds.id IS NULL THEN 'unmatched'
        WHEN NOT kept AND rounds.tick >= {{ timeline.pending[0] }} AND rounds.tick < {{ timeline.pending[1] }} THEN 'pending'
        WHEN NOT kept THEN 'filtered'
        WHEN delay < -{{ feed.skew }} THEN 'early'
        WHEN delay >= {{ feed.window | literal }} THEN 'late'
        ELSE 'joined'
    END AS outcome
FROM compared AS rewards
LEFT JOIN {{ ref("rewarded_rounds") }} AS rounds USING (id)
