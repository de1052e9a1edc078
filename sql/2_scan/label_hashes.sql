{% from "macros/labels.sql" import object_label %}
{% from "macros/slates.sql" import hash_or_zero with context %}
-- For each of the `spellings`, a hash of its label.
SELECT {{ hash_or_zero(object_label("spelling")) }} FROM spellings ORDER BY code
