ask: >-
  Turn a loose judgement (most even, best value, how similar) into a measure that the question defines, and
  ask for its result.
needs: [values]
contracts: [number, ratio, category, list, boolean, choice]
weight: 0.6
