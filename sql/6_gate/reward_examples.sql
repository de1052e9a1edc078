-- The first reward row with each outcome.
SELECT outcome, first({'file': file, 'file_row': file_row, 'id': id, 'problem': problem} ORDER BY file_number, file_row) AS example
FROM (SELECT outcome, file_number, file_row FROM {{ ref("reward_outcomes") }} WHERE outcome <> 'joined')
JOIN {{ ref("reward_rows") }} USING (file_number, file_row)
JOIN {{ ref("reward_files") }} USING (file_number)
GROUP BY outcome
