"""The command line: parse, call a flow or a query, print."""
