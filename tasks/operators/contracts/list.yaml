answer: two to five labels or numbers, comma-separated, in an order that the question states
needs: [items]
weight: 0.4
