{% from "macros/judged.sql" import judged_rows with context %}
{% from "macros/offer_lists.sql" import place_in %}
-- The first rows with one fault in some files, with the values that explain it.
SELECT
    file, file_row, policy, segment, context, action, id, tick,
    reward, time_text,
    {% for name, role in ROLES.items() if role.kind == "number" %}
    {{ name }}_text,
    {% endfor %}
    {% if settings.has_offer_lists %}
    offer_problem, logged_offer, offer, {{ place_in("logged_offer", "action_0") }} IS NOT NULL AS in_list,
    {% endif %}
    {{ "logged_scores, offer_scores," if settings.scores }}
    {% if settings.rewards %}
    {{ settings.reward_key | literal }} AS key_role, {{ settings.reward_key }} AS reward_key,
    {% endif %}
    {{ "slate, position, flaw," if settings.slate }}
    {{ "true AS is_counted," if settings.trials }}
    {{ "unlisted_offers," if settings.oracle and settings.available }}
    {{ "problem" if "problem" in log.other_columns else "NULL" }} AS problem
FROM ({{ judged_rows(layouts, only=last_row and "WHERE file_row <= " ~ last_row) }})
WHERE fault = {{ fault }}
ORDER BY file, file_row
LIMIT {{ most }}
