"""One reader for each kind of figure. A reader binds labels to values without seeing any claim."""
