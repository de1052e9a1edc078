SELECT NULL::DOUBLE AS mu_low, NULL::DOUBLE AS mu_high, NULL::DOUBLE AS chance_best WHERE false
