ask: Combine values or counts from separate parts of the image into two totals or means, and relate the two.
needs: [items]
contracts: [number, ratio, choice]
weight: 1.5
