-- The cells that passed every row check, with their μ.
SELECT cells.*, window_id, slices.version, context_id, mu, mu_star, gap
FROM cells
JOIN work.slices USING (slice_id)
JOIN work.means ON means.version = slices.version AND means.pair_id = cells.pair_id
WHERE fault = 0
