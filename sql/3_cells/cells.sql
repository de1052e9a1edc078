-- @view
{% from "macros/cells.sql" import sound with context %}
-- The cells that passed every row check.
{{ sound(ref("judged_cells")) }}
