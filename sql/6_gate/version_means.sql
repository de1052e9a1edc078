SELECT version, pair_id, mu FROM work.means ORDER BY version
