{% from "macros/time_spellings.sql" import spelled_time %}
{# Reads a column of any type as text, a number or a tick. NULL means missing or unreadable. #}

{% macro text(column, type) -%}
    {% if type == "VARCHAR" -%}
        {{ column }}
    {%- elif type == "BLOB" -%}
        CASE WHEN {{ is_text(column) }} THEN decode({{ column }}) ELSE hex({{ column }}) END
    {%- elif type in ("FLOAT", "DOUBLE") or type.startswith("DECIMAL") and "[" not in type -%}
        CASE
            {% if type in ("FLOAT", "DOUBLE") %}
            {# Past this size, neighbouring ids have been rounded to the same float. #}
            WHEN abs({{ column }}) >= {{ 2 ** (24 if type == "FLOAT" else 53) }} AND isfinite({{ column }})
                THEN error('a label or an id is a float too large to be exact. Store it as an integer or as text.')
            {% endif %}
            WHEN {{ column }} = floor({{ column }}) AND abs({{ column }}) < 1e38
                THEN CAST(CAST({{ column }} AS HUGEINT) AS VARCHAR)
            WHEN isfinite(CAST({{ column }} AS DOUBLE))
                THEN CAST(CAST({{ column }} AS {{ "FLOAT" if type == "FLOAT" else "DOUBLE" }}) AS VARCHAR)
        END
    {%- else -%}
        CAST({{ column }} AS VARCHAR)
    {%- endif %}
{%- endmacro %}

{# Whether bytes are UTF-8 without control codes. Catching decode's error takes forty times as long. #}
{% macro is_text(bytes) -%}
    {% set more = "[89AB]." %}
    {% set letters = [
        "0[9AD]|[2-7].",
        "(C[2-9A-F]|D.)" ~ more,
        "(E0[AB].|ED[89].|E[1-9ABCEF]" ~ more ~ ")" ~ more,
        "(F0[9AB].|F48.|F[123]" ~ more ~ ")" ~ more * 2,
    ] %}
    {# The cast escapes all but plain ASCII. #}
    strlen(CAST({{ bytes }} AS VARCHAR)) = octet_length({{ bytes }})
        OR regexp_full_match(hex({{ bytes }}), '({{ letters | join("|") }})*')
{%- endmacro %}

{# Text may have a decimal comma, except in the form 1,250, which could also be 1250. #}
{% macro number(column, type) -%}
    {% if type in ("VARCHAR", "BLOB") -%}
        {% set value = "trim(" ~ text(column, type) ~ ")" %}
        {# Trimming costs four times the cast, so a tidy value goes without. #}
        {% set tidy = "try_cast(" ~ text(column, type) ~ " AS DOUBLE)" %}
        CASE
            WHEN {{ tidy }} IS NOT NULL THEN {{ tidy }}
            WHEN lower({{ value }}) = 'true' THEN 1
            WHEN lower({{ value }}) = 'false' THEN 0
            WHEN ends_with({{ value }}, '%')
                THEN try_cast(replace(rtrim({{ value }}, ' %'), ',', '.') || 'e-2' AS DOUBLE)
            WHEN NOT regexp_full_match({{ value }}, '-?[1-9]\d{0,2},\d{3}')
                THEN try_cast(replace({{ value }}, ',', '.') AS DOUBLE)
        END
    {%- elif type == "FLOAT" -%}
        {# Widened, a 32-bit 0.1 is 0.10000000149, which is outside the bounds [0, 0.1]. #}
        CASE
            WHEN {{ column }} = floor({{ column }}) THEN CAST({{ column }} AS DOUBLE)
            WHEN CAST(round(CAST({{ column }} AS DOUBLE), 6) AS FLOAT) <> {{ column }}
                THEN CAST({{ column }} AS DOUBLE)
            {% for digits in (2, 4) %}
            WHEN CAST(round(CAST({{ column }} AS DOUBLE), {{ digits }}) AS FLOAT) = {{ column }}
                THEN round(CAST({{ column }} AS DOUBLE), {{ digits }})
            {% endfor %}
            ELSE round(CAST({{ column }} AS DOUBLE), 6)
        END
    {%- else -%}
        CAST({{ column }} AS DOUBLE)
    {%- endif %}
{%- endmacro %}

{% macro tick(column, type, clock, zone) -%}
    {% if type in ("VARCHAR", "BLOB") and clock == "timestamp" -%}
        {{ text_tick(text(column, type), zone) }}
    {%- elif type in ("VARCHAR", "BLOB") -%}
        try_cast(regexp_extract({{ text(column, type) }}, '^\s*(-?\d+)(\.0*)?\s*$', 1) AS BIGINT)
    {%- elif type in ("FLOAT", "DOUBLE") or type.startswith("DECIMAL") -%}
        CASE WHEN {{ column }} = floor({{ column }}) THEN try_cast({{ column }} AS BIGINT) END
    {%- elif type == "TIMESTAMP WITH TIME ZONE" -%}
        epoch_us({{ column }})
    {%- elif type == "TIMESTAMPTZ_NS" -%}
        {# A cast would round 23:59:59.9999999 into the next day. #}
        (epoch_ns({{ column }}) // 1000)
    {%- elif type == "TIMESTAMP_NS" -%}
        {{ wall_tick("make_timestamp(epoch_ns(" ~ column ~ ") // 1000)", zone) }}
    {%- elif type.startswith(("TIMESTAMP", "DATE")) -%}
        {{ wall_tick("CAST(" ~ column ~ " AS TIMESTAMP)", zone) }}
    {%- else -%}
        try_cast({{ column }} AS BIGINT)
    {%- endif %}
{%- endmacro %}

{% macro wall_tick(wall, zone) -%}
    epoch_us({{ wall if zone == "UTC" else "timezone(" ~ zone | literal ~ ", " ~ wall ~ ")" }})
{%- endmacro %}

{# A cast would read 01/02/26 as the year 1, and guess at zones such as IST. #}
{% macro text_tick(untrimmed, zone) -%}
    {% set value = "trim(" ~ untrimmed ~ ")" %}
    {% set date = "\\d{4}[-/]\\d\\d?[-/]\\d\\d?" %}
    {% set time = "[T ]\\d\\d?:\\d\\d(:\\d\\d(\\.\\d+)?)?" %}
    {% set offset = "\\d\\d(:?\\d\\d)?" %}
    CASE
        {# The usual spellings need no tidying, which would cost more than reading them. #}
        WHEN ({{ untrimmed }} LIKE '%Z' OR {{ untrimmed }} LIKE '%+%')
            AND regexp_full_match({{ untrimmed }}, '{{ date }}{{ time }}(Z|\+{{ offset }})')
            THEN epoch_us(try_cast({{ untrimmed }} AS TIMESTAMPTZ))
        WHEN {{ untrimmed }} LIKE '% UTC' AND regexp_full_match({{ untrimmed }}, '{{ date }}{{ time }} UTC')
            THEN epoch_us(try_cast(replace({{ untrimmed }}, ' UTC', 'Z') AS TIMESTAMPTZ))
        WHEN regexp_full_match({{ untrimmed }}, '{{ date }}({{ time }})?')
            THEN {{ wall_tick("try_cast(" ~ untrimmed ~ " AS TIMESTAMP)", zone) }}
        WHEN regexp_full_match({{ untrimmed }}, '{{ date }}{{ time }}-{{ offset }}')
            THEN epoch_us(try_cast({{ untrimmed }} AS TIMESTAMPTZ))
        WHEN regexp_full_match({{ value }}, '{{ date }}({{ time }})?')
            THEN {{ wall_tick("try_cast(" ~ value ~ " AS TIMESTAMP)", zone) }}
        WHEN regexp_full_match({{ value }}, '{{ date }}{{ time }} ?(Z|UTC|GMT|[+-]{{ offset }})')
            THEN epoch_us(try_cast(regexp_replace(
                regexp_replace({{ value }}, ' ?(Z|UTC|GMT)$', '+00'), ' ([+-])', '\1'
            ) AS TIMESTAMPTZ))
        ELSE {{ wall_tick(spelled_time(value), zone) }}
    END
{%- endmacro %}
