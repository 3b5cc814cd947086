answer: one simplified expression in the variable that the question names
needs: [algebra]
weight: 1
