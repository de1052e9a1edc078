-- Functions that can give another answer for the same row. Those with a consistent form, such as
-- + and hour, change only with the time zone, which is a setting.
SELECT function_name AS name
FROM duckdb_functions()
GROUP BY function_name
HAVING bool_and(stability <> 'CONSISTENT')
