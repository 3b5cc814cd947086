ask: Set two conditions that each rule something out, and ask about what meets both.
needs: [items]
contracts: [number, ratio, category, list, choice, assertion]
weight: 1.5
