SELECT
    (SELECT count(*) FROM oracle_entries) AS entries,
    count(DISTINCT context) AS contexts,
    count(DISTINCT action) AS actions,
    {% if log.filled %}
    count(DISTINCT version) AS versions,
    {% else %}
    (SELECT count(DISTINCT coalesce(valid_from_text, '')) FROM oracle_entries) AS versions,
    {% endif %}
    (SELECT min(valid_from) FROM versions) AS first_valid_from,
    (
        SELECT list(action ORDER BY action)
        FROM (SELECT action FROM listed_means EXCEPT SELECT action FROM logged_pairs)
    ) AS never_played
FROM listed_means
