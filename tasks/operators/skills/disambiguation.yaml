ask: >-
  Ask for a multi-step result that hangs on scope (which items, which base, ends included or not), and fix
  that scope exactly.
contracts: [number, ratio, list, choice]
weight: 0.5
