ask: Work out a quantity for each of several candidates, and ask about the single largest or smallest.
needs: [items]
contracts: [number, ratio, category, point, choice]
