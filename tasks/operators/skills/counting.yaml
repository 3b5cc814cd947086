ask: >-
  Count the pairs, selections or paths that meet a condition which must be tested against the image; keep it
  under 50.
needs: [items]
contracts: [number, ratio, choice]
