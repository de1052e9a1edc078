{% from "macros/comparing.sql" import compared, starts_between with context %}
{% from "macros/concurrent.sql" import side_by_side with context %}
{% set in_period = starts_between("since", "until") %}
-- Any two policies over a segment and a period. Differences are a minus b, per round.
CREATE MACRO main.compare_policies(
    policy_a, policy_b, in_segment := NULL, since := NULL, until := NULL
) AS TABLE
{{ compared("p.policy = policy_a AND " ~ in_period, "p.policy = policy_b AND " ~ in_period) }},
{{ side_by_side() }},
-- A bridge is known only where the run made this very comparison.
of_the_run AS (
    SELECT
        CASE WHEN basis = 'bridged' THEN via END AS bridge, misled_by_time,
        CASE WHEN a = policy_a::VARCHAR THEN lift ELSE 1 / (1 + lift) - 1 END AS bridged_lift,
        CASE WHEN a = policy_a::VARCHAR THEN reward_diff ELSE -reward_diff END AS bridged_gain
    FROM {{ ref("comparisons") }}
    WHERE dimension = 'policy' AND since IS NULL AND until IS NULL
        AND segment IS NOT DISTINCT FROM in_segment::VARCHAR
        AND list_sort([a, b]) = list_sort([policy_a::VARCHAR, policy_b::VARCHAR])
),
judged AS (
    SELECT
        *,
        abs(gain - gain_ignoring_time) > 2 * gain_error AS misled,
        CASE WHEN bridge IS NOT NULL THEN 'bridged' WHEN met THEN 'concurrent' ELSE 'none' END AS footing,
        {% if settings.comparator == "oracle" %}
        adjusted_diff AS fair_diff, different_mu AS other_mu
        {% else %}
        CASE
            WHEN footing = 'concurrent' THEN gap_diff
            WHEN NOT {{ "true" if settings.scores else "different_mu" }} THEN adjusted_diff
        END AS fair_diff,
        different_mu AND footing <> 'concurrent' AS other_mu
        {% endif %}
    FROM compared CROSS JOIN side_by_side LEFT JOIN of_the_run ON true
)
SELECT
    policy_a::VARCHAR AS a,
    policy_b::VARCHAR AS b,
    in_segment::VARCHAR AS segment,
    {{ settings.comparator | literal }} AS comparator,
    rounds_a, rounds_b, raw_diff, fair_diff AS adjusted_diff, raw_diff - fair_diff AS mix_effect, tv_distance,
    CASE
        WHEN rounds_a = 0 OR rounds_b = 0 THEN 'no rounds'
        WHEN tv_distance > {{ settings.mix_tolerance | literal }} OR aspects_differ THEN 'different mixes'
        WHEN version_distance > {{ settings.mix_tolerance | literal }} THEN 'different μ versions'
        ELSE 'similar mixes'
    END AS verdict,
    mix_status, other_mu AS different_mu, hidden_context,
    mix_status <> 'matched' OR other_mu OR hidden_context OR coalesce(misled_by_time, misled, false)
        OR EXISTS (
            FROM {{ ref("comparisons") }} AS made
            WHERE (other_hours OR widened_for IS NOT NULL) AND (dimension = 'policy' OR since IS NOT NULL)
                AND (made.segment IS NOT DISTINCT FROM in_segment::VARCHAR OR dimension = 'policy_recent')
                AND list_sort([made.a, made.b]) = list_sort([policy_a::VARCHAR, policy_b::VARCHAR])
        )
        OR (footing = 'none' AND {{ (settings.comparator != "oracle") | lower }}) AS flagged,
    CASE footing WHEN 'bridged' THEN bridged_gain WHEN 'concurrent' THEN gain END AS reward_diff,
    CASE WHEN footing = 'bridged' THEN bridged_lift WHEN footing = 'concurrent' AND base > 0 THEN gain / base END AS lift,
    footing AS basis, bridge AS via
FROM judged
