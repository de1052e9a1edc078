{# A wall time that is not written year first with dashes, or else NULL. Only spellings that cannot be
   misread count: 01/02/2026 is another day on each side of the Atlantic. #}
{% macro spelled_time(text) -%}
    {% set formats = [] %}
    {% for date in ("%d.%m.%Y", "%Y.%m.%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y") %}
        {% for time in ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f") %}
            {% set _ = formats.append(date ~ time) %}
        {% endfor %}
    {% endfor %}
    {# strptime would read 10.03.26 as the year 26, and a time that is cut short as 00:0. #}
    CASE WHEN regexp_full_match({{ text }}, '[^:]*\b(19|20)\d\d\b[^:]*(:\d\d(:\d\d(\.\d{1,6})?)?)?')
        THEN try_strptime({{ text }}, {{ formats | literal }})
    END
{%- endmacro %}
