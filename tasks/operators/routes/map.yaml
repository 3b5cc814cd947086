summary: maps, floor plans and routes
offers: [values, items, units, links, coordinates]
moves:
  - compare routes with a required stop or a closed link
  - follow several directions in turn
  - combine room sizes, or convert by the scale
evidence: named places and the printed distances, grid or scale
avoid: outside geography; distances with no scale or grid; directions with no compass
