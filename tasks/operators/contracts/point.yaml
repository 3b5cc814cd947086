answer: one point (x, y), or one interval with its ends marked open or closed
needs: [coordinates]
weight: 1
