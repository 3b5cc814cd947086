answer: a result with its justification, in one or two sentences
weight: 0
