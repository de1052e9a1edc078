"""The parts from which `stationarity` and `oracle_fit` test rewards over time."""
