-- Pairs of policies whose mixes differ overall, or in a segment by more than the number of
-- segments would produce by chance.
WITH policy_pairs AS (
    SELECT *, count(*) OVER () AS tests FROM {{ ref("comparisons") }} WHERE dimension = 'policy'
)
SELECT a, b, segment, reason, mix_status, rounds_a, rounds_b
FROM policy_pairs
WHERE segment IS NULL OR (mix_status = 'mismatched' AND p_value * tests < {{ settings.alpha | literal }})
QUALIFY row_number() OVER (
    PARTITION BY a, b ORDER BY mix_status = 'mismatched' DESC, segment NULLS FIRST
) = 1
ORDER BY reversed DESC, tv_distance DESC, a, b
