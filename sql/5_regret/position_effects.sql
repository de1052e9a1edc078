-- @table main
-- One row per position: what an item earns there, over what the same item earns in the first
-- position and the same context. The ratios are pooled as Mantel and Haenszel do.
WITH items AS (
    SELECT
        position, action_id, item_band,
        [part FOR part, place IN parts IF place <> {{ log.position_part }}] AS context,
        sum(rounds) AS rounds, fsum(weight) AS weight,
        fsum(reward_sum) AS reward, fsum(reward_squares_w2) AS squares
    FROM {{ ref("item_totals") }}
    JOIN {{ ref("pairs") }} USING (pair_id)
    JOIN {{ ref("context_ids") }} USING (context_id)
    GROUP BY ALL
),
firsts AS (
    FROM items WHERE position = (SELECT min(position) FROM items)
),
paired AS (
    SELECT items.*, firsts.weight / (firsts.weight + items.weight) AS share, firsts.reward AS first_reward, firsts.squares AS first_squares
    FROM items
    LEFT JOIN firsts USING (context, action_id, item_band)
),
pooled AS (
    SELECT
        position,
        sum(rounds)::BIGINT AS rounds,
        fsum(share * reward) AS here,
        fsum((1 - share) * first_reward) AS there,
        CASE WHEN here >= 0 AND there > 0 THEN here / there END AS effect,
        CASE
            WHEN position = (SELECT min(position) FROM items) THEN 0
            WHEN effect > 0 THEN sqrt(
                fsum(pow(share, 2) * squares) / pow(here, 2) + fsum(pow(1 - share, 2) * first_squares) / pow(there, 2)
            )
        END AS log_error
    FROM paired
    GROUP BY position
)
SELECT
    position::INTEGER AS position, rounds, effect,
    effect * exp(-1.959964 * log_error) AS effect_low,
    effect * exp(1.959964 * log_error) AS effect_high,
    {% if settings.slate and settings.scores %}
    {% set stated = "coalesce((" ~ settings.position_effects | list | literal ~ "::DOUBLE[])[position + 1 - " ~ rounds.labeller.first_position ~ "], 1)" %}
    {{ stated }} / nullif(first({{ stated }}) OVER (ORDER BY position), 0) AS stated_effect
    {% else %}
    NULL::DOUBLE AS stated_effect
    {% endif %}
FROM pooled
ORDER BY position
