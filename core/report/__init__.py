"""Looking at a run: the report, the viewer, one sample's story, and SQL."""
