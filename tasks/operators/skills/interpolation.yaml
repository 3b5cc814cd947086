ask: >-
  State a rule (such as constant change) that links points in the image, and ask for a value it implies that
  is not shown.
needs: [sequence]
contracts: [number, point, choice]
weight: 0.5
