-- One row per column of a public table or view.
SELECT
    table_name,
    table_name IN (SELECT view_name FROM duckdb_views() WHERE NOT temporary) AS is_view,
    column_name
FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal
ORDER BY table_name, column_index
