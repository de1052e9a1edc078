-- The cells that passed every row check, with their μ.
SELECT cells.*, window_id, slices.version, mean_id, context_id, mu, mu_star, gap
FROM cells
JOIN work.slices USING (slice_id)
JOIN work.means ON mean_id = mean_offset + cells.pair_id
WHERE fault = 0
