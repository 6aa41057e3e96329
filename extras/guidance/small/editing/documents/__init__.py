"""Changes to files that have no definitions, such as a README or a changelog."""
