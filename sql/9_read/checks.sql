SELECT name, status, failed_rounds, message FROM main.checks
