{% from "macros/keyed_rows.sql" import keyed_rewards with context %}
-- One row of a file of rewards.
SELECT * FROM ({{ keyed_rewards(layouts, reward_feed) }}) WHERE file_row = {{ file_row }}
