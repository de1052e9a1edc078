{% from "macros/convert.sql" import stop %}
CASE
    WHEN size({{ column }}) = {{ item.length }} THEN get({{ column }}, {{ item.place - 1 }})
    WHEN size({{ column }}) > 0 THEN {{ stop("a list that does not have " ~ item.length ~ " numbers", "CAST(" ~ column ~ " AS STRING)") }}
END
