-- `comparisons`, with whether different μ versions scored the sides, which only `reason` records.
SELECT *, ends_with(reason, 'a new μ can look like learning.') AS other_mu FROM main.comparisons
