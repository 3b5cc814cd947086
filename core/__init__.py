"""Verified reasoning data from easy seeds. The jobs are in `verimill.flows`."""
