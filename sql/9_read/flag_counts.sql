SELECT
    count(*) AS comparisons,
    count(*) FILTER (flagged) AS flagged,
    count(*) FILTER (mix_status = 'mismatched') AS mismatched
FROM comparisons
