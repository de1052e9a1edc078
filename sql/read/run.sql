FROM main.run
