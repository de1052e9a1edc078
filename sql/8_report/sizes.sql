SELECT
    (SELECT count(*) FROM {{ ref("contexts") }}) AS contexts,
    (SELECT count(DISTINCT segment) FROM {{ ref("regret_by_segment") }}) AS segments,
    (SELECT count(*) FROM {{ ref("regret_by_segment") }}) AS policy_segments,
    (SELECT count(DISTINCT action) FROM {{ ref("oracle") }}) AS actions
