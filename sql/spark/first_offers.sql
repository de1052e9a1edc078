{% from "macros/advice.sql" import rule_id with context %}
{% from "macros/dialect.sql" import first_of %}
{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/rounds.sql" import round_columns with context %}
{% from "macros/sums.sql" import merged with context %}
{% set on = ranked.on | join(", ") %}
{% set rounds %}
    WITH rankings AS (
        SELECT {{ on }}, transform(sort_array(collect_list(struct(rank, action, spelling))), one -> one.spelling) AS ranking
        FROM {{ ref(ranked.table) }}
        JOIN {{ ref("offer_spellings") }} USING (action)
        GROUP BY ALL
    ),
    judged AS (
        SELECT * EXCLUDE (offer), array(coalesce({{ first_of("ranking", "offer") }}, {{ first_of("offer") }})) AS offer
        FROM (SELECT *, {{ rule_id() }} AS rule_id FROM ({{ judged_rows(layouts) }}) WHERE fault = 0) AS sound
        {% if "version" in ranked.on and not settings.oracle %}
        JOIN (SELECT slice_id, version FROM {{ ref("versioned_slices") }}) AS versions USING (slice_id)
        {% elif "period" in ranked.on %}
        JOIN (SELECT window_id, period FROM {{ ref("window_periods") }}) AS periods USING (window_id)
        {% endif %}
        LEFT JOIN rankings USING ({{ on }})
    )
    SELECT {{ round_columns("scanned_slice", scores=false) }}
    FROM judged
    JOIN (SELECT slice_id, min(slice) AS scanned_slice FROM {{ ref("slice_keys") }} GROUP BY slice_id) AS scanned USING (slice_id)
{% endset %}
-- The sound rounds added up, with each offer cut down to the action that `ranked` puts first.
{{ merged(rounds, keys, sums) }}
