answer: one short name or label from the image, out of at least four candidates, with no tie
needs: [items]
weight: 0.75
