summary: bar, line, pie and other statistical charts
offers: [values, items, sequence, units]
topics: [analysis]
moves:
  - filter or rank by one series, then compute on another
  - compare the totals, means or shares of two groups
  - find gaps or changes, then the largest
evidence: four to ten values, printed ones if there are any, picked by label, legend or rank
avoid: >-
  exact sums of unprinted values between ticks; adding percentages of different wholes; look-alike colours;
  ties
