{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/labels.sql" import object_label with context %}
{% set has_model = not settings.target_probability %}
{% set has_offers = settings.has_offers or settings.slate is not none %}
{% set low, high = settings.reward_bounds %}
-- One row per scored round, or per `times` rounds that are alike. Rounds of one situation get the same choices from the target.
SELECT
    policy_id, segment_id, context_id, action, propensity, target_probability,
    {% if settings.trials %}
    {# Counts become the rounds at each bound that would add up to them. #}
    {% set at_high = "(reward_sum - trials * " ~ low | literal ~ ") / " ~ (high - low) | literal %}
    unnest([{{ at_high }}, trials - {{ at_high }}]) AS times,
    unnest([{{ at_high }}, trials - {{ at_high }}]) AS weight,
    unnest({{ [high, low] | literal }}) AS reward,
    {% else %}
    1 AS times, weight, reward,
    {% endif %}
    {% if settings.unit or settings.slate %}
    CASE WHEN unit IS NULL THEN {{ "hash(slate)" if settings.slate else "hash(path, file_row)" }} ELSE hash(unit) END AS unit,
    {% endif %}
    {% if settings.slate %}
    slate_hash, place,
    {# One rule serves a whole slate. Under marginal propensities the offer is whole too, and the
       rule has used up as many of its choices as there are earlier rows. #}
    {{ "first(target_action) OVER (PARTITION BY slate_hash ORDER BY place)" if settings.has_rules else "target_action" }} AS wanted,
    {{ "place" if settings.has_rules and rounds.kind == "marginal" else 0 }} AS passed_over,
    {% else %}
    target_action AS wanted, 0 AS passed_over,
    {% endif %}
    {{ "mu" if has_model else "0e0 AS mu" }},
    {{ "version" if has_model else "0 AS version" }},
    {{ object_label("wanted") }} AS candidate,
    {{ "offered" if has_offers else "NULL::VARCHAR[] AS offered" }},
    {{ "offer_scores" if settings.scores else "NULL::DOUBLE[] AS offer_scores" }},
    hash(context_id, version, wanted, passed_over, offered, offer_scores) AS situation
FROM ({{ judged_rows(layouts, scored=has_model, offered=has_offers) }})
WHERE fault = 0
