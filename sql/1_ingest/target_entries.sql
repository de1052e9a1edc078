SELECT context, action, value AS probability, from_heading FROM entries WHERE value > 0
