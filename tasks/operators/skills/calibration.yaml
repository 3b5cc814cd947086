ask: >-
  Make the seed's unknown (or a simple look-up) the first of four steps, and bring in at least two more facts
  from the image.
contracts: [number, ratio, choice]
