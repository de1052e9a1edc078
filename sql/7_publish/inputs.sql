-- @table main
-- One row per input file.
SELECT file, rows, bytes, make_timestamp(modified) AS modified_at FROM {{ ref("log_files") }} ORDER BY file
