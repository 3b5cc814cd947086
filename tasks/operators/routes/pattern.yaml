summary: grids, puzzles and visual sequences
offers: [values, items, sequence, links]
topics: [logic]
moves:
  - apply the rule several steps past the last one shown
  - rotate or reflect, then count or total cells
  - fill several blanks and combine them
evidence: the cells or terms shown; state the kind of rule if two could fit
avoid: several valid completions; answers that are pictures
