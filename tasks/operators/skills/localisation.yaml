ask: >-
  Identify items only by position or by relation to others, so that they must be found before they are used in
  a calculation.
needs: [items]
contracts: [number, category, region, choice]
weight: 0.75
