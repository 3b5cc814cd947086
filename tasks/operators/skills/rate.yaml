ask: Work out the change per step, or the relative change, over two stretches or items, and relate them.
needs: [sequence]
contracts: [number, ratio, category, choice]
