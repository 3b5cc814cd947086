summary: function graphs and points on coordinate axes
offers: [values, items, sequence, algebra, coordinates]
moves:
  - recover the equation from grid points, then use it
  - combine intercepts, turning points and slopes
  - shift or reflect the graph, or find an enclosed area
evidence: points on grid crossings or with printed coordinates; name the family of any curve to be fitted
avoid: readings between grid lines; behaviour outside the plot that no equation fixes
