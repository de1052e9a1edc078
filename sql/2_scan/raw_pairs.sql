-- One row per context and action as logged.
SELECT {{ pair_keys | join(", ") }}, sum(rounds)::BIGINT AS rounds FROM raw_cells GROUP BY ALL
