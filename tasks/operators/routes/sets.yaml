summary: Venn diagrams, spinners, dice and probability trees
offers: [values, items, algebra]
moves:
  - combine regions by inclusion and exclusion
  - condition on one event, or draw twice
  - recover a missing region from a total
evidence: the count or probability in each region or branch
avoid: undetermined regions; leaving independence or replacement unstated
