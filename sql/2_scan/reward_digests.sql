-- One row per file of the log with rewards: a value that changes whenever one of them does.
SELECT path, sum(hash(
    hash(file_row) // 2 + hash(joined_reward{% for key in reward_feed.metrics %}, joined_{{ key }}{% endfor %}) // 2
))::VARCHAR AS digest
FROM {{ ref("round_rewards") }}
GROUP BY path
