ask: >-
  Work out a quantity from several values, then apply a scale, price or unit conversion that the question
  states.
needs: [units]
contracts: [number, choice]
weight: 0.5
