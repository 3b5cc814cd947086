answer: one number; name its unit, and the decimal places unless it comes out exact
weight: 4
