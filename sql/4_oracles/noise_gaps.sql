-- @view
-- The gap that each version and pair owes to noise in μ. Only an estimate has any.
SELECT 0 AS version, 0 AS pair_id, 0e0 AS noise_gap WHERE false
