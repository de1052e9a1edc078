-- @table
{% from "macros/cells.sql" import judged with context %}
{% from "macros/sums.sql" import combined, marks, sums with context %}
-- The cells of the period under integer keys, each with the reason that it is rejected, or 0.
{% if settings.has_offer_lists %}
-- Offers may be as many as rounds, so they are summed out here.
SELECT
    batch, policy_id, segment_id, slice_id, pair_id, fault, {{ marks | join(", ") }},
    sum(rounds)::BIGINT AS rounds,
    {% for name in sums %}
    {{ combined(name) }} AS {{ name }},
    {% endfor %}
FROM ({{ judged(ref("raw_cells")) }})
GROUP BY ALL
{% else %}
{{ judged(ref("raw_cells")) }}
{% endif %}
