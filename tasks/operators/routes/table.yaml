summary: tables, price lists, schedules and stem-and-leaf plots
offers: [values, items, sequence, units]
moves:
  - filter rows on one column and total another
  - derive a value for each row, then rank or average
  - price a mixed order, or weight values by their frequencies
evidence: four to ten cells from several rows, picked by header or condition
avoid: cut-off cells; a result that a total row already prints; ties
