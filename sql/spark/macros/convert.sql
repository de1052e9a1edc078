{# The twin of macros/convert.sql. Types keep DuckDB's names, and a timestamp is a BIGINT. #}

{# As DuckDB spells it, but for a timestamp. That stays a count, which spark/batch.sql spells. #}
{% macro text(column, type) -%}
    {% if type == "BLOB" -%}
        {% set decoded = "try_validate_utf8(CAST(" ~ column ~ " AS STRING))" %}
        if({{ decoded }} NOT RLIKE r'[\x00-\x08\x0b\x0c\x0e-\x1f]', {{ decoded }}, hex({{ column }}))
    {%- elif type == "UUID" -%}
        regexp_replace(lower(hex({{ column }})), '(.{8})(.{4})(.{4})(.{4})', '$1-$2-$3-$4-')
    {%- elif type in ("FLOAT", "DOUBLE") or type.startswith("DECIMAL") -%}
        {% set is_float = type in ("FLOAT", "DOUBLE") %}
        CASE
            {% if is_float %}
            WHEN NOT abs({{ column }}) < double('inf') THEN NULL
            WHEN abs({{ column }}) >= {{ 2 ** (24 if type == "FLOAT" else 53) }}
                THEN raise_error('a label or an id is a float too large to be exact. Store it as an integer or as text.')
            {% endif %}
            WHEN {{ column }} % 1 = 0
                THEN CAST(CAST({{ column }} AS {{ "BIGINT" if is_float else "DECIMAL(38)" }}) AS STRING)
            WHEN abs({{ column }}) >= {{ "float(1e-4)" if type == "FLOAT" else "1e-4" }}
                THEN trim(TRAILING '0' FROM {{ digits(column) if is_float else "CAST(" ~ column ~ " AS STRING)" }})
            ELSE regexp_replace({{ scientific(column if is_float else "double(" ~ column ~ ")") }}, r'e-(\d)\z', 'e-0$1')
        END
    {%- else -%}
        CAST({{ column }} AS STRING)
    {%- endif %}
{%- endmacro %}

{# A float below 1e16 without an exponent, padded with zeros. #}
{% macro digits(value) -%}
    CAST(CAST(CAST({{ value }} AS STRING) AS DECIMAL(38, 22)) AS STRING)
{%- endmacro %}

{# A small float, as in 1e-7 and 1.5e-7. #}
{% macro scientific(value) -%}
    regexp_replace(CAST({{ value }} AS STRING), r'(\.0)?E', 'e')
{%- endmacro %}

{# For a value that DuckDB may read otherwise. #}
{% macro stop(what, value) -%}
    raise_error('--engine spark cannot read {{ what }}: ' || left({{ value }}, 60))
{%- endmacro %}

{# Computes a value once, which Spark does not otherwise do inside a CASE. #}
{% macro let(name, value) -%}
    transform(array({{ value }}), {{ name }} -> {{ caller() }})[0]
{%- endmacro %}

{# DuckDB trims every kind of space, but no tab or line break. #}
{% macro trimmed(column) -%}
    btrim(CAST({{ column }} AS STRING), ' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000')
{%- endmacro %}

{% macro matches(value, pattern) -%}
    {{ value }} RLIKE {{ ("^(?:" ~ pattern ~ ")\\z") | literal }}
{%- endmacro %}

{# DuckDB's try_cast to DOUBLE. Spark's own would read 1d and 0x1p0, but not 1_000. #}
{% macro text_double(value) -%}
    {% set digits = "\\d++(_\\d++)*+" %}
    {% set plain = "(" ~ digits ~ "(\\.(" ~ digits ~ ")?)?|\\." ~ digits ~ ")([eE][+-]?" ~ digits ~ ")?" %}
    CASE
        WHEN {{ matches(value, "\\s*\\+?-?" ~ plain ~ "\\s*") }}
            THEN try_cast(replace(replace({{ value }}, '_', ''), '+-', '-') AS DOUBLE)
        WHEN {{ matches(value, "(?i)\\s*\\+?-?inf(inity)?\\s*") }}
            THEN double(if(contains({{ value }}, '-'), '-inf', 'inf'))
        WHEN {{ matches(value, "(?i)\\s*\\+?-?nan(\\(\\w*\\))?\\s*") }} THEN double('nan')
    END
{%- endmacro %}

{# Halves go away from zero. Spark's round() does that through slow decimals. #}
{% macro rounded(value) -%}
    if(abs({{ value }} - rint({{ value }})) = 0.5e0,
        {{ value }} + signum({{ value }}) / 2, rint({{ value }}))
{%- endmacro %}

{% macro number(column, type) -%}
    {% if type in ("VARCHAR", "BLOB") -%}
        {% call let("value", trimmed(column)) %}
        coalesce(
            {{ text_double("value") }},
            CASE
                WHEN {{ matches("value", "(?i)true") }} THEN 1
                WHEN {{ matches("value", "(?i)false") }} THEN 0
                WHEN endswith(value, '%')
                    THEN {{ text_double("replace(trim(TRAILING ' %' FROM value), ',', '.') || 'e-2'") }}
                WHEN NOT {{ matches("value", "-?[1-9]\\d{0,2},\\d{3}") }}
                    THEN {{ text_double("replace(value, ',', '.')") }}
            END
        )
        {% endcall %}
    {%- elif type == "FLOAT" -%}
        {% set wide = "CAST(" ~ column ~ " AS DOUBLE)" %}
        CASE
            WHEN {{ wide }} = rint({{ wide }}) THEN {{ wide }}
            {% for digits in (2, 4, 6) %}
            {% set short = rounded(wide ~ " * 1e" ~ digits) ~ " / 1e" ~ digits %}
            WHEN CAST({{ short }} AS FLOAT) = {{ column }} THEN {{ short }}
            {% endfor %}
            ELSE {{ wide }}
        END
    {%- else -%}
        CAST({{ column }} AS DOUBLE)
    {%- endif %}
{%- endmacro %}

{% macro tick(column, type, clock, zone) -%}
    {% if type in ("VARCHAR", "BLOB") and clock == "timestamp" -%}
        {% call let("typed", year_first(trimmed(column))) %}{{ text_tick("typed") }}{% endcall %}
    {%- elif type in ("VARCHAR", "BLOB") -%}
        try_cast(regexp_extract(
            CAST({{ column }} AS STRING), r'^[ \t\n\f\r]*(-?\d+)(\.0*)?[ \t\n\f\r]*\z', 1
        ) AS BIGINT)
    {%- elif type in ("FLOAT", "DOUBLE") or type.startswith("DECIMAL") -%}
        CASE WHEN {{ column }} % 1 = 0 THEN try_cast({{ column }} AS BIGINT) END
    {%- elif type == "TIMESTAMP WITH TIME ZONE" -%}
        {{ finite(column) }}
    {%- elif type == "TIMESTAMPTZ_NS" -%}
        ({{ finite(column) }} div 1000)
    {%- elif type == "TIMESTAMP_NS" -%}
        {{ wall_tick("(" ~ finite(column) ~ " div 1000)") }}
    {%- elif type.startswith("TIMESTAMP") -%}
        {{ wall_tick(finite(column)) }}
    {%- elif type == "DATE" -%}
        {{ wall_tick("try_multiply(unix_date(" ~ column ~ "), 86400000000)") }}
    {%- else -%}
        try_cast({{ column }} AS BIGINT)
    {%- endif %}
{%- endmacro %}

{# DuckDB writes an infinite timestamp as the largest integer. #}
{% macro finite(count) -%}
    CASE WHEN {{ count }} NOT IN (9223372036854775807, -9223372036854775807) THEN {{ count }} END
{%- endmacro %}

{# The offsets are DuckDB's: Java has its own zone data, and reads a repeated hour differently. #}
{% macro wall_tick(wall) -%}
    ({{ wall }} - {{ offset(wall, offsets) }})
{%- endmacro %}

{% macro offset(wall, changes) -%}
    {% if changes | length > 1 -%}
        {% set middle = changes | length // 2 %}
        if({{ wall }} < {{ changes[middle].wall }},
            {{ offset(wall, changes[:middle]) }}, {{ offset(wall, changes[middle:]) }})
    {%- else -%}
        {{ changes[0].ahead if changes else 0 }}
    {%- endif %}
{%- endmacro %}

{# The spellings of macros/time_spellings.sql, rewritten as 2026-03-10 00:05. #}
{% macro year_first(text) -%}
    {% set months = "January February March April May June July August September October November December".split() %}
    {% set short = "|".join(months | map("truncate", 3, true, "", 0)) %}
    {% set day, year, name = "(?<d>\\d\\d?)", "(?<y>(?:19|20)\\d\\d)", "(?<m>" ~ "|".join(months) ~ "|" ~ short ~ ")" %}
    {% set dates = [
        day ~ "\\.(?<m>\\d\\d?)\\." ~ year, year ~ "\\.(?<m>\\d\\d?)\\." ~ day, day ~ " +" ~ name ~ " +" ~ year,
        day ~ "-(?<m>" ~ short ~ ")-" ~ year, name ~ " +" ~ day ~ ",? +" ~ year,
    ] %}
    {% call let("raw", text) %}
    CASE
        WHEN raw RLIKE r'^\d{4}[-/]' THEN raw
        {% for date in dates %}
            {% set pattern = "(?i)" ~ date ~ "(?: +(?<t>\\d\\d?:\\d\\d(?::\\d\\d(?:\\.\\d{1,6})?)?))?" %}
        WHEN {{ matches("raw", pattern) }} THEN
            {% call let("part", "split(regexp_replace(raw, " ~ ("^" ~ pattern ~ "\\z") | literal ~ ", '${y}_${m}_${d}_${t}'), '_')") %}
            rtrim(concat_ws('-', part[0], coalesce(
                try_cast(part[1] AS INT), array_position(split({{ short | lower | literal }}, '[|]'), lower(left(part[1], 3)))
            ), part[2]) || ' ' || part[3])
            {% endcall %}
        {% endfor %}
    END
    {% endcall %}
{%- endmacro %}

{# By arithmetic, since Spark's cast refuses 24:00 and large offsets. #}
{% macro text_tick(value) -%}
    {% set pattern = "(\\d{4})([-/])(\\d\\d?)\\2(\\d\\d?)"
        ~ "(?:[T ](\\d\\d?):([0-5]\\d)(?::([0-5]\\d)(?:\\.(\\d+))?)?"
        ~ "( ?(?:Z|UTC|GMT|([+-])(\\d\\d)(?::?(\\d\\d))?))?)?" %}
    {% set fields %}
        CASE WHEN {{ matches(value, pattern) }} THEN split(regexp_replace(
            {{ value }}, {{ ("^" ~ pattern ~ "\\z") | literal }},
            '$1-$3-$4,0$5,0$6,0$7,$8,$9,$10,0$11,0$12'
        ), ',') END
    {% endset %}
    {% set time_of_day %}
        (bigint(field[1]) * 3600 + bigint(field[2]) * 60 + bigint(field[3])) * 1000000
            + bigint(rpad(field[4], 6, '0'))
    {% endset %}
    {% call let("field", fields) %}
    {% call let("wall", "unix_date(try_cast(field[0] AS DATE)) * 86400000000 + " ~ time_of_day) %}
        CASE
            WHEN {{ time_of_day }} > 86400000000 THEN NULL
            WHEN field[5] = '' THEN {{ wall_tick("wall") }}
            ELSE wall - if(field[6] = '-', -60000000, 60000000)
                * (bigint(field[7]) * 60 + bigint(field[8]))
        END
    {% endcall %}
    {% endcall %}
{%- endmacro %}
