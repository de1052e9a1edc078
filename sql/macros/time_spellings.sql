{# A wall time that is not written year first with dashes, or else NULL. Only spellings that cannot be
   misread count: 01/02/2026 is another day on each side of the Atlantic. #}
{% macro spelled_time(text) -%}
    {% set formats = [] %}
    {% for date in ("%d.%m.%Y", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y") %}
        {% for time in ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f") %}
            {% set _ = formats.append(date ~ time) %}
        {% endfor %}
    {% endfor %}
    CASE WHEN regexp_matches({{ text }}, '\b(19|20)\d\d\b') THEN try_strptime({{ text }}, {{ formats | literal }}) END
{%- endmacro %}
