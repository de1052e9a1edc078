"""HTML, PDF and CSV, made from a published run and nothing else."""
