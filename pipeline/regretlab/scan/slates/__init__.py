"""Under --slate: what takes the place of the spellings, the labeller and the passes."""
