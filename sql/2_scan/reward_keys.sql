{% from "macros/keyed_rows.sql" import keyed_rewards with context %}
-- What Spark needs of each reward row to find its round.
SELECT id, {{ "action," if settings.reward_action }} tick FROM ({{ keyed_rewards(layouts, reward_feed) }})
