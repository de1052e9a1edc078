SELECT count(*) AS pairs FROM raw_pairs
