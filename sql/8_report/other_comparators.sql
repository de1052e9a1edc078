-- Regret against the other comparators, under the pooled mix, and under the user's own mixes.
SELECT policy, comparator AS name, regret, avg_regret, 1.0::DOUBLE AS coverage, caveat
FROM {{ ref("regret_by_comparator") }}
WHERE comparator <> (SELECT comparator FROM {{ ref("run") }}) AND policy IN {{ policies | literal }}
UNION ALL
SELECT policy, 'mix ' || mix, regret, avg_regret, coverage, NULL
FROM {{ ref("regret_by_mix") }}
WHERE mix NOT IN ('own', 'uniform') AND policy IN {{ policies | literal }}
ORDER BY name
