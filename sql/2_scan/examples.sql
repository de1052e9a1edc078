{% from "macros/judged.sql" import judged_rows with context %}
-- The first rows with one fault in some files, with the values that explain it.
SELECT
    file, file_row, policy, segment, context, action, id, tick,
    reward, time_text,
    {% for name, role in ROLES.items() if role.kind == "number" %}
    {{ name }}_text,
    {% endfor %}
    {{ "problem" if "problem" in log.other_columns else "NULL" }} AS problem
FROM ({{ judged_rows(layouts) }})
WHERE fault = {{ fault }}
ORDER BY file, file_row
LIMIT {{ most }}
