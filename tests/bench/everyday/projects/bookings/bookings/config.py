"""Settings of the office."""

MAX_HOURS = 4
CSV_DELIMITER = ";"
