SELECT fsum(value) AS total FROM entries
