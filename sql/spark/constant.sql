{% set value = "CAST(" ~ expression ~ " AS " ~ type ~ ")" %}
-- Run by DuckDB: the value of an expression without columns, as text that Spark can cast.
SELECT CAST(
    {% if type.startswith("TIMESTAMP") %}
    CASE WHEN NOT isfinite({{ value }}) THEN error('an infinite timestamp')
        ELSE {{ "epoch_ns" if type.endswith("_NS") else "epoch_us" }}({{ value }})
    END
    {% elif type in ("FLOAT", "DOUBLE") %}
    replace(CAST(CAST({{ value }} AS DOUBLE) AS VARCHAR), '-nan', 'nan')
    {% else %}
    {{ value }}
    {% endif %}
AS VARCHAR) AS value
