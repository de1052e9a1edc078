{% from "macros/keyed_rows.sql" import coded_path, keyed_rewards with context %}
-- One row per row of the rewards table. The reward of one that cannot be read is NaN.
SELECT * EXCLUDE (problem) REPLACE ({{ coded_path(layouts) }}, if(problem IS NULL, reward, 'NaN') AS reward)
FROM ({{ keyed_rewards(layouts, reward_feed) }})
