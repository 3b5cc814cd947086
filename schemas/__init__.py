"""Data shapes shared by every layer. Nothing here does I/O."""
