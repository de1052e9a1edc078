-- For contexts and for actions: logged labels that the μ table lacks, and labels that it has.
{% for name in ("context", "action") %}
{{ "UNION ALL" if not loop.first }}
SELECT
    '{{ name }}' AS label,
    (
        SELECT list({{ name }} ORDER BY {{ name }})
        FROM (
            SELECT {{ name }} FROM {{ ref("logged_pairs") }} WHERE {{ name }} IS NOT NULL
            EXCEPT SELECT {{ name }} FROM {{ ref("supplied_means") }}
        )
    ) AS unlisted,
    (SELECT list(DISTINCT {{ name }} ORDER BY {{ name }}) FROM {{ ref("supplied_means") }}) AS listed
{% endfor %}
