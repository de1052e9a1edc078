-- How long a list of ranked_spellings could be, and about how many items all would have.
SELECT
    (SELECT count(*) FROM {{ ref("offer_spellings") }}) AS spellings,
    (SELECT count(*) FROM {{ ref("means") }}) AS means
