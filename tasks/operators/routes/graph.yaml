summary: networks, trees and flow charts
offers: [values, items, links]
topics: [concept extraction]
moves:
  - find the best path under a restriction
  - combine degrees, depths or subtree totals
  - trace an input through the branches
evidence: labelled nodes, with the edges, arrows and weights drawn
avoid: missing weights; crossings that could be nodes; asking for a path when several tie
