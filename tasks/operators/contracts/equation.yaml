answer: one equation or inequality, in a form that the question states (such as y = mx + b)
needs: [algebra]
weight: 0.4
