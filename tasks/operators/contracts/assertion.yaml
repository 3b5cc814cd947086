answer: any one value that meets conditions which the question states and a program can test
needs: [values]
weight: 0
