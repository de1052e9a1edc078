SELECT DISTINCT segment_id, segment, parts FROM work.audience_keys WHERE segment IS NOT NULL
