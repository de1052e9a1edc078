FROM {{ ref("reward_accounting") }}
