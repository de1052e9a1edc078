{% from "macros/dialect.sql" import from_hex %}

{# Spread over all of BIGINT. Under Spark both engines need it, and MD5 is the hash that they share. #}
{% macro hash_or_zero(value) -%}
    CASE WHEN {{ value }} IS NULL THEN 0 ELSE
        {% if settings.engine == "spark" %}
        ({{ from_hex("left(md5(" ~ value ~ "), 15)") }} - {{ 2 ** 59 }}) * 16
        {% else %}
        CAST(CAST(hash({{ value }}) AS HUGEINT) - {{ 2 ** 63 }} AS BIGINT)
        {% endif %}
    END
{%- endmacro %}

{# A row without a unit stands alone, or with its slate. No label begins with a space. #}
{% macro unit_hash() -%}
    {{ hash_or_zero("coalesce(unit, ' ' || slate, ' ' || path || ' ' || CAST(file_row AS STRING))") }}
{%- endmacro %}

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
