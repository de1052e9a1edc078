-- One row per policy, segment and slice as logged.
SELECT DISTINCT {{ audience_keys | join(", ") }}, slice FROM raw_cells
