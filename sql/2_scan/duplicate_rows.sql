-- @table lookup
-- One row per repeat of an id. The earliest sound row with that id is kept.
SELECT path, file_row FROM {{ ref("shared_ids") }} WHERE place > 1
