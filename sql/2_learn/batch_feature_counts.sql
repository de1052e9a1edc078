{% from "macros/rows.sql" import log_rows with context %}
{% from "macros/time.sql" import slice_start %}
{% set keys = (["part"] * (in_parts is defined) + log.group_keys) | join(", ") %}
{% set bin_keys = [] %}
{% for key in log.other_columns if key.startswith("bin_") %}{{ bin_keys.append(key) or "" }}{% endfor %}
-- The sound rows of one batch by policy, segment and slice, in each bin of each feature.
WITH binned AS (
    SELECT
        {{ keys }},
        CAST({{ slice_start("tick", runs) if runs else only_slice | literal }} AS BIGINT) AS slice,
        weight, {{ bin_keys | join(", ") }}
    FROM ({{ log_rows(layouts, joined) }})
    {{ "LEFT JOIN file_parts USING (path)" if in_parts is defined }}
    WHERE fault = 0
)
SELECT
    {{ keys }}, slice, coalesce({{ bin_keys | join(", ") }}) AS bin_id,
    count(*) AS rounds, fsum(weight) AS weight, fsum(weight * weight) AS weight_w2
FROM binned
GROUP BY GROUPING SETS (
    {% for key in bin_keys %}
    ({{ keys }}, slice, {{ key }}){{ "," if not loop.last }}
    {% endfor %}
)
