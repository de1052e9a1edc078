SELECT
    (SELECT count(*) FROM oracle_entries) AS entries,
    count(DISTINCT context) AS contexts,
    count(DISTINCT action) AS actions,
    count(DISTINCT version) AS versions,
    (SELECT min(valid_from) FROM versions) AS first_valid_from,
    (
        SELECT list(action ORDER BY action)
        FROM (SELECT action FROM listed_means EXCEPT SELECT action FROM logged_pairs)
    ) AS never_played
FROM listed_means
