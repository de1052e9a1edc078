SELECT id_high FROM {{ ref("round_ids") }} WHERE id_low IS NOT NULL GROUP BY id_high HAVING count(*) > 1
