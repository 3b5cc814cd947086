ask: >-
  Chain three steps, each needing the result of the last and a new fact from the image; ask only for the end.
contracts: [number, ratio, category, point, choice, free_form]
weight: 1.5
