"""A simulated teacher: a real HTTP server that knows the truth about tables drawn for it, and errs on request."""
