{% from "macros/source.sql" import source %}
-- The type of each column that files of one layout supply.
DESCRIBE {{ source(layout, paths, layout.where) }}
