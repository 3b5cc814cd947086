summary: plane figures with marked lengths or angles
offers: [values, units, algebra, links]
moves:
  - chain two or more theorems through an unlabelled length or angle
  - add a described line (altitude, bisector, diagonal) between named points
  - go on from the unknown to a perimeter, area or ratio
evidence: the marked lengths, angles and marks; restate any given that only the seed text supplies
avoid: >-
  measuring by eye; assuming an unmarked right angle, parallel or midpoint; unlabelled points; givens that
  make the figure impossible
