{# A small table's Unix time as a tick. It has nine digits or more, so 20260301 stays a date. #}
{% macro unix_tick(text, unit) -%}
    {% set microseconds = {"s": "1000000", "ms": "1000", "us": "1", "ns": "0.001"}[unit] %}
    try_cast(
        try_cast(regexp_extract({{ text }}, '^(\d{9,19}(\.\d*)?|0)$') AS DECIMAL(25, 6)) * {{ microseconds }}
        AS BIGINT
    )
{%- endmacro %}
