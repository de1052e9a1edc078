SELECT
    (SELECT count(*) FROM main.contexts) AS contexts,
    (SELECT count(DISTINCT segment) FROM regret_by_segment) AS segments,
    (SELECT count(DISTINCT action) FROM main.oracle) AS actions
