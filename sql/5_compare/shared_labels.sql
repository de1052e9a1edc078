SELECT DISTINCT shared_id, shared_context FROM {{ ref("shared_contexts") }}
