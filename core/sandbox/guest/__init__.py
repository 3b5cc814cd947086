"""The prelude: code that runs inside Monty before any program, and never on the host.

The runner joins these files into one script and drops their imports of verimill, so they share one namespace.
They keep to the Python that Monty supports: no generators, properties or subclasses of built-in types.
"""
