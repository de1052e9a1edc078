-- One row per policy, segment and slice as logged.
SELECT DISTINCT {{ log.group_keys | join(", ") }}, slice FROM {{ ref("raw_cells") }} WHERE in_period
