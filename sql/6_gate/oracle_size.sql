-- One row: what the μ table lists, and which of its actions nobody played.
SELECT
    (SELECT count(*) FROM {{ ref("oracle_entries") }}) AS entries,
    count(DISTINCT context) AS contexts,
    count(DISTINCT action) AS actions,
    count(DISTINCT version) AS versions,
    (SELECT min(valid_from) FROM {{ ref("supplied_versions") }}) AS first_valid_from,
    (
        SELECT list(action ORDER BY action)
        FROM (SELECT action FROM {{ ref("supplied_means") }} EXCEPT SELECT action FROM {{ ref("logged_pairs") }})
    ) AS never_played
FROM {{ ref("supplied_means") }}
