{% from "macros/judged.sql" import judged_rows with context %}
-- The first rows with one fault in some files, with the values that explain it.
SELECT
    file, file_row, policy, segment, context, action, id, tick,
    reward, reward_text, time_text, propensity_text
FROM ({{ judged_rows(groups) }})
WHERE fault = {{ fault }}
ORDER BY file, file_row
LIMIT {{ most }}
