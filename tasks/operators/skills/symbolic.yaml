ask: Name one variable, and have a relation that rests on several values in the image written in terms of it.
needs: [algebra]
contracts: [expression, equation, choice]
weight: 0.6
