-- Whether a query names the table rounds or the view over it, and not just a column of that name.
SELECT regexp_matches(
    lower(json_serialize_sql({{ sql | literal }})), '"table_name":"(rounds|regret_curve)"'
) AS reads_rounds
