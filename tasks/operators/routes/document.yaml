summary: pages, forms, receipts, slides and printed formulas
offers: [values, items, units, algebra]
topics: [OCR, summarisation]
moves:
  - look up a value in one block and apply a rule or formula from another
  - recompute a total under changed terms
evidence: legible numbers or terms from at least two places on the page
avoid: summaries or opinions; references to unseen pages; blurred text
