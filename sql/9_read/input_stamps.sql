SELECT file, bytes, epoch_us(modified_at) AS modified FROM main.inputs
