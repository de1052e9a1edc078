SELECT json_serialize_sql({{ ("SELECT (" ~ expression ~ "\n)") | literal }}) AS tree
