{% from "macros/comparing.sql" import compared, starts_between with context %}
{% set in_period = starts_between("since", "until") %}
-- Any two policies over a segment and a period. Differences are a minus b, per round.
CREATE MACRO main.compare_policies(
    policy_a, policy_b, in_segment := NULL, since := NULL, until := NULL
) AS TABLE
{{ compared("p.policy = policy_a AND " ~ in_period, "p.policy = policy_b AND " ~ in_period) }}
SELECT
    policy_a::VARCHAR AS a,
    policy_b::VARCHAR AS b,
    in_segment::VARCHAR AS segment,
    {{ settings.comparator | literal }} AS comparator,
    rounds_a, rounds_b, raw_diff, adjusted_diff, mix_effect, tv_distance,
    CASE
        WHEN rounds_a = 0 OR rounds_b = 0 THEN 'no rounds'
        WHEN tv_distance > {{ settings.mix_tolerance | literal }} OR aspects_differ THEN 'different mixes'
        WHEN version_distance > {{ settings.mix_tolerance | literal }} THEN 'different μ versions'
        ELSE 'similar mixes'
    END AS verdict,
    mix_status, different_mu, hidden_context, flagged
FROM compared
