ask: >-
  Refer to things only by look or place (colour, marking, side), with a multi-step result that typical values
  would get wrong.
contracts: [number, ratio, category, boolean, choice]
weight: 0.75
