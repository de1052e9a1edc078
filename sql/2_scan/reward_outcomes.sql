{% from "macros/ids.sql" import id_hash, match_key %}
{% from "macros/period.sql" import in_period %}
{% set feed = reward_feed %}
-- One row per reward row, with what became of it. `copy` numbers equal rows within a file.
WITH keyed AS MATERIALIZED (
    SELECT *, {{ id_hash(match_key("id", feed.id_kind)) }} FROM {{ ref("reward_rows") }}
),
-- Few ids have several rows, and only those need sorting.
numbered AS (
    SELECT *, row_number() OVER (PARTITION BY id, tick, reward, file_number ORDER BY file_row) AS copy
    FROM keyed
    SEMI JOIN (SELECT id_high FROM keyed WHERE id IS NOT NULL GROUP BY id_high HAVING count(*) > 1) AS several USING (id_high)
),
copies AS (
    SELECT
        file_number, file_row, copy,
        file_number > min(file_number) OVER (PARTITION BY id_high, id_low, tick, reward, copy) AS seen_before
    FROM numbered
),
compared AS (
    SELECT keyed.*, coalesce(copy, 1) AS copy, coalesce(seen_before, false) AS seen_before
    FROM keyed
    LEFT JOIN copies USING (file_number, file_row)
),
logged AS NOT MATERIALIZED (
    SELECT *, passes AND coalesce({{ in_period("tick", timeline) }}, true) AS kept FROM {{ ref("round_ids") }}
),
-- Of the rounds with one id, the reward goes to the one that will be scored, if any is.
passed_over AS (
    SELECT path, file_row
    FROM logged
    SEMI JOIN {{ ref("repeated_hashes") }} USING (id_high)
    LEFT JOIN {{ ref("shared_ids") }} USING (path, file_row)
    QUALIFY row_number() OVER (PARTITION BY id_high, id_low ORDER BY kept DESC, place NULLS LAST, tick NULLS LAST, path, file_row) > 1
),
rounds AS (SELECT * FROM logged ANTI JOIN passed_over USING (path, file_row))
SELECT
    rewards.* EXCLUDE (id, id_high, id_low, seen_before),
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
        WHEN rounds.path IS NULL THEN 'unmatched'
        WHEN NOT kept AND rounds.tick >= {{ timeline.pending[0] }} AND rounds.tick < {{ timeline.pending[1] }} THEN 'pending'
        WHEN NOT kept THEN 'filtered'
        WHEN delay < -{{ feed.skew }} THEN 'early'
        WHEN delay >= {{ feed.window | literal }} THEN 'late'
        ELSE 'joined'
    END AS outcome
FROM compared AS rewards
LEFT JOIN rounds USING (id_high, id_low)
