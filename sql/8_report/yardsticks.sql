-- Regret against the other comparators, and under the mixes that the user supplied.
SELECT policy, comparator AS yardstick, regret, avg_regret, 1.0::DOUBLE AS coverage, caveat
FROM regret_by_comparator
WHERE comparator <> (SELECT comparator FROM main.run)
UNION ALL
SELECT
    policy, 'mix ' || mix, regret, avg_regret, coverage,
    'Against the ' || comparator || ', had the policy met this context mix.'
FROM regret_by_mix
WHERE mix NOT IN ('own', 'pooled', 'uniform')
ORDER BY yardstick, policy
