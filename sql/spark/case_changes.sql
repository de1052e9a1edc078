-- Run by DuckDB: the characters that lower() or upper() changes, and what it makes of each.
SELECT
    string_agg(chr(code), '' ORDER BY code) AS before,
    string_agg({{ function }}(chr(code)), '' ORDER BY code) AS after
FROM (SELECT range::INTEGER AS code FROM range(1, 131072) WHERE range NOT BETWEEN 55296 AND 57343)
WHERE {{ function }}(chr(code)) != chr(code)
