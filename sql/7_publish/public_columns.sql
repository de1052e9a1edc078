-- One row per column of a public table or view.
SELECT
    table_name,
    table_oid IN (SELECT view_oid FROM duckdb_views()) AS is_view,
    column_name
FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name = 'main' AND NOT internal
ORDER BY table_name, column_index
