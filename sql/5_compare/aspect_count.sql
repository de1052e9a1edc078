SELECT count(DISTINCT (kind, aspect)) AS aspects FROM {{ ref("mix_aspects") }}
