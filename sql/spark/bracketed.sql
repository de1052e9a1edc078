-- Run by DuckDB: an expression with brackets around every operation, as DuckDB reads it.
SELECT json_deserialize_sql(json_serialize_sql(
    {{ ("SELECT (" ~ expression ~ "\n)") | literal }}
)) AS query
