-- The names of the run's tables and views, in either schema.
SELECT table_name AS name FROM information_schema.tables WHERE table_catalog = current_database()
