SELECT {{ mix | literal }} AS mix, context, value AS weight FROM entries WHERE value > 0
