FROM work.windows ORDER BY window_id
