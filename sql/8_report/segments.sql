-- The segments that hold the most regret, each with the standings of the chosen policies in it.
WITH totals AS (
    SELECT segment, fsum(regret) AS regret, sum(rounds) AS rounds FROM regret_by_segment GROUP BY ALL
),
verdicts AS (
    SELECT
        segment, sum(rivals) AS rivals, sum(mismatched) AS mismatched,
        sum(undetermined) AS undetermined, sum(different_mu) AS different_mu
    FROM ({% include "report/segment_verdicts.sql" %})
    GROUP BY ALL
),
largest AS (
    SELECT
        *,
        regret / nullif(fsum(regret) OVER (), 0) AS regret_share,
        rounds / sum(rounds) OVER () AS round_share
    FROM totals
    ORDER BY regret DESC, rounds DESC, segment
    LIMIT {{ most }}
),
members AS (
    SELECT segment, list(standing ORDER BY list_position({{ policies | literal }}, policy)) AS policies
    FROM ({% with by_segment = true %}{% include "report/standings.sql" %}{% endwith %}) AS standing
    WHERE policy IN {{ policies | literal }} AND segment IN (SELECT segment FROM largest)
    GROUP BY segment
)
SELECT * REPLACE (coalesce(policies, []) AS policies)
FROM largest
LEFT JOIN members USING (segment)
LEFT JOIN verdicts USING (segment)
ORDER BY regret DESC, rounds DESC, segment
