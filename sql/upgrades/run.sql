SELECT *, 0::BIGINT AS rows_pending FROM main.run
