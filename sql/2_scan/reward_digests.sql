-- One row per file of the log with rewards: a value that changes whenever one of them does.
SELECT path, sum(md5_number_lower(concat(file_row, ':', joined_reward)))::VARCHAR AS digest
FROM {{ ref("round_rewards") }}
GROUP BY path
