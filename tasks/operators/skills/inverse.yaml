ask: >-
  State a target outcome, and ask what one quantity must be, or change by, to reach it given the rest of the
  image.
needs: [values]
contracts: [number, ratio, point, choice, assertion]
weight: 1.25
