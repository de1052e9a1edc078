-- The μ table as --oracle reads it. Another column could be taken for one of the log's context columns.
SELECT context, action, mu, valid_from FROM {{ ref("oracle") }}
