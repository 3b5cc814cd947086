summary: scientific processes, experiments, food webs and instruments
offers: [values, items, units, links]
topics: [science]
moves:
  - follow arrows over several steps
  - balance an amount that is conserved
  - compare set-ups that differ in one variable
evidence: the drawn arrows, labels and readings
avoid: textbook recall; mechanisms that are not drawn; diagnoses
