"""One module for each trainer, holding its `TRAINER`."""
