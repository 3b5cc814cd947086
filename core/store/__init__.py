"""The run folder: its files, journal, manifest and shards, and queries over them."""
