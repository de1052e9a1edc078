-- The run's tables and views, in either schema.
SELECT table_name AS name, schema_name = 'main' AS is_public, false AS is_view
FROM duckdb_tables()
WHERE database_name = current_database()
UNION ALL
SELECT view_name, schema_name = 'main', true
FROM duckdb_views()
WHERE database_name = current_database() AND NOT internal
ORDER BY name
