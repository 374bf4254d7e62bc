"""Execute a notebook, and make a report, the book or a workshop kit of it."""
