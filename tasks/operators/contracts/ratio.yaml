answer: a fraction in lowest terms, or a percentage to stated decimal places; say which, and of what whole
weight: 1
