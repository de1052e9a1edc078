-- @view
-- One row per version of μ, and the tick from which it is in force.
FROM {{ ref(oracle.versions) }}
