-- Every pair of policies, over the whole log and over its last quarter.
SELECT
    dimension, a, b, adjusted_diff, adjusted_low, adjusted_high, reward_low, reward_high,
    overlap, mix_status, reversed, other_mu,
    coalesce(contains(note, 'The periods do not overlap.'), false) AS disjoint
FROM ({% include "report/verdicts.sql" %})
WHERE dimension IN ('policy', 'policy_recent') AND segment IS NULL
ORDER BY a, b
