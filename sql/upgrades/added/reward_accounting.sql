SELECT NULL::BIGINT AS contested_rows WHERE false
