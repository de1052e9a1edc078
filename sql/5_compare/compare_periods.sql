{% from "macros/comparing.sql" import compared, starts_between with context %}
-- One policy in two periods. Differences are a minus b, per round.
CREATE MACRO main.compare_periods(
    of_policy, since_a, until_a, since_b, until_b, in_segment := NULL
) AS TABLE
{{ compared(
    "p.policy = of_policy AND " ~ starts_between("since_a", "until_a"),
    "p.policy = of_policy AND " ~ starts_between("since_b", "until_b")
) }}
SELECT
    of_policy::VARCHAR AS policy,
    in_segment::VARCHAR AS segment,
    {{ settings.comparator | literal }} AS comparator,
    rounds_a, rounds_b, raw_diff, adjusted_diff, mix_effect, tv_distance,
    mix_status, different_mu, hidden_context,
    -- No choice moves the best score on offer, so that was the model or the level of reward.
    flagged OR {{ "coalesce(best_moved, false)" if settings.scores else "false" }} AS flagged
FROM compared
