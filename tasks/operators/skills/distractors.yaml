ask: >-
  Ask for a multi-step result where a similar label, neighbour or series in the image would give another
  answer; word it so only one applies.
contracts: [number, ratio, category, choice]
weight: 0.6
