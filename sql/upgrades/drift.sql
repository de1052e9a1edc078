SELECT *, NULL::VARCHAR AS kind FROM main.drift
