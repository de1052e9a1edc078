-- Policies against each other over the whole log, the most misleading first.
FROM comparisons
WHERE dimension = 'policy' AND segment IS NULL
ORDER BY reversed DESC, mix_status = 'mismatched' DESC, flagged DESC, a, b
