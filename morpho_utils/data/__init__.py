"""Files in, `Cohort` out: the manifest, one reader per format, and the simulator."""
