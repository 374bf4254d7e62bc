"""One reader for each format, and the rules that turn their rows into a `Cohort`."""
