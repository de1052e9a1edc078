{% from "macros/convert.sql" import let, matches, text_double %}
{# Text cast to a kind of type. Spellings that only DuckDB may know stop the scan. #}
{% call let("value", value) %}
CASE
    WHEN value IS NULL THEN NULL
    {% if kind == "float" %}
    WHEN {{ "true" if cast == "try_cast" else text_double("value") ~ " IS NOT NULL" }}
        THEN {{ text_double("value") }}
    {% elif kind == "integer" %}
    WHEN {{ matches("value", "-?\\d+") }} THEN {{ cast }}(value AS {{ to }})
        {% if cast == "try_cast" %}
    WHEN {{ matches("value", "[^\\d.+-]*") }} THEN NULL
        {% endif %}
    {% else %}
    WHEN {{ matches("value", "(?i)true|false") }} THEN CAST(value AS BOOLEAN)
    {% endif %}
    ELSE raise_error('--engine spark cannot cast this text to {{ to }}: ' || left(value, 60))
END
{% endcall %}
