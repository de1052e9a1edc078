{% include "regret/labelled_strata.sql" %}
