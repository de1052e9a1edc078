"""The DuckDB file, the SQL that fills it, and the output folder that holds it."""
