"""The stages in order, for each thing that regretlab can be asked to do."""
