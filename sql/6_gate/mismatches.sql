-- One row for each two policies: their overall comparison or, if that is no mismatch, one in a
-- segment where their mixes differ by more than the number of segments would produce by chance.
SELECT a, b, segment, reason, mix_status, rounds_a, rounds_b, against_rest
FROM {{ ref("mix_tests") }}
WHERE segment IS NULL OR least_p_value * tests < {{ settings.alpha | literal }}
QUALIFY row_number() OVER (
    PARTITION BY a, b ORDER BY mix_status = 'mismatched' DESC, segment NULLS FIRST
) = 1
ORDER BY reversed DESC, tv_distance DESC, a, b
