{% from "macros/sums.sql" import merged with context %}
{% set rounds %}
    SELECT
        *,
        {{ "explode(offer) AS offered_id" if "offered_id" in keys }}
        {{ "explode(array(" ~ log.bin_keys | join(", ") ~ ")) AS bin_id" if "bin_id" in keys }}
    FROM ({% include "scan/batch_rounds.sql" %}) AS parsed
    LEFT JOIN file_parts USING (path)
{% endset %}
-- The rounds of many batches, added up by `keys`.
{{ merged(rounds, ["part"] + keys, sums) }}
