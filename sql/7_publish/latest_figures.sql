-- @table work
{% from "macros/time.sql" import moment %}
-- One row per policy: what `history` keeps of the rounds that are new since the last published run.
SELECT
    policy,
    {% for name in ("latest_from", "latest_until", "scored_until") %}
    {{ moment(name, log.clock) }}::VARCHAR AS {{ name }},
    {% endfor %}
    coalesce(latest_rounds, 0) AS latest_rounds,
    latest_weight, latest_reward, latest_usual_reward, latest_verdict
FROM (SELECT *, {{ timeline.end }}::BIGINT AS scored_until FROM {{ ref("policies") }})
LEFT JOIN {{ ref("latest_verdicts") }} USING (policy_id)
