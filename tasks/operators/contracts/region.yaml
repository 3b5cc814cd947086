answer: one cell or region, named by its printed row and column or its label
needs: [items]
weight: 0
