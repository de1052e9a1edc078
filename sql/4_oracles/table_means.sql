-- @view
-- One row per version and pair that has a μ.
SELECT version, pair_id, mu FROM {{ ref("supplied_means") }} JOIN {{ ref("pairs") }} USING (context, action)
