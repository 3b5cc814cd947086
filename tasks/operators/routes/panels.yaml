summary: several panels or images to be read together
offers: [values, items, sequence]
moves:
  - match items across panels and total their changes
  - select in one panel and compute in another
evidence: facts from at least two panels, each named by caption or position
avoid: changes too small to see; comparing across scales that are not shown
