"""One module for each analysis: what it needs of a cohort, and its steps, written once."""
