{% from "macros/convert.sql" import let, matches, stop %}
{# The twin of macros/labels.sql. Spark has no function for Unicode's NFC, but it ships ICU. #}
{% macro label(value) -%}
    {% set composed %}
        if(octet_length(raw) > length(raw), reflect('com.ibm.icu.text.Normalizer', 'compose', raw, false), raw)
    {% endset %}
    {% call let("raw", value) %}
    {% call let("bare", "btrim(" ~ composed ~ ", ' \\t\\r\\n\\u00a0')") %}
    CASE
        WHEN {{ matches("bare", "(?i)true|false") }} THEN lower(bare)
        WHEN endswith(bare, '0') THEN regexp_replace(bare, r'^(0|-?[1-9]\d*)\.0+\z', '$1')
        WHEN bare != '' THEN bare
    END
    {% endcall %}
    {% endcall %}
{%- endmacro %}

{% macro id_label(value) %}{{ label(value) }}{% endmacro %}

{# Both engines sort an object's keys. They may differ on escapes, and on numbers that are not plain. #}
{% macro object_label(value) -%}
    {% set plain = '(?:"[^"\\\\\\x{E000}-\\x{10FFFF}]*+"|true|false|null|[\\s{}\\[\\],:]'
        ~ '|(?:-?(?!0\\.0000)(?=[\\d.]{1,16}(?![\\d.]))(?:\\d+\\.\\d*[1-9]|[1-9]\\d*)|0)(?![\\d.]))*+' %}
    {% set sorted %}
        CASE
            WHEN NOT startswith({{ value }}, '{') OR try_parse_json({{ value }}) IS NULL THEN {{ value }}
            WHEN {{ matches(value, plain) }} THEN to_json(try_parse_json({{ value }}))
            ELSE {{ stop("this JSON object as a label", value) }}
        END
    {% endset %}
    {{ label(sorted) }}
{%- endmacro %}
