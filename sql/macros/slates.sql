{% from "macros/dialect.sql" import signed_hash %}

{% macro hash_or_zero(value) %}CASE WHEN {{ value }} IS NULL THEN 0 ELSE {{ signed_hash(value) }} END{% endmacro %}

{# The rows of the period, with what the scan found out about their slates. #}
{% macro in_slates(rows, scored, offered) -%}
    {% set has_scores = settings.scores is not none %}
    {% set replaced = ["fault"] + ["mu", "mu_star"] * (scored and has_scores)
        + ["offer_scores"] * (offered and has_scores) %}
    SELECT
        own.* EXCLUDE ({{ replaced | join(", ") }}),
        CASE WHEN own.fault = 0 AND flaw > 0 THEN {{ slates_fault }} ELSE own.fault END AS fault,
        CASE WHEN tick IS NOT NULL THEN verdicts.slice_id END AS slate_slice,
        {{ "mus.mu, mus.mu_star," if scored }}
        {{ "offers.offered, offers.place," if offered }}
        {{ "offers.offer_scores," if offered and settings.scores }}
        flaw
    FROM (SELECT *, {{ hash_or_zero("slate") }} AS slate_hash FROM ({{ rows }})) AS own
    JOIN {{ ref("slate_verdicts") }} AS verdicts ON verdicts.slate_hash = own.slate_hash
    {% if scored %}
    LEFT JOIN {{ ref("slate_mus") }} AS mus ON mus.slate_hash = own.slate_hash AND mus.position = own.position
    {% endif %}
    {% if offered %}
    LEFT JOIN {{ ref("slate_offers") }} AS offers ON offers.slate_hash = own.slate_hash AND offers.position = own.position
    {% endif %}
{%- endmacro %}
