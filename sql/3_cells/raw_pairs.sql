-- One row per context and action as logged.
SELECT {{ log.pair_keys | join(", ") }}, sum(rounds)::BIGINT AS rounds
FROM {{ ref("raw_cells") }}
WHERE in_period
GROUP BY ALL
