summary: circuits, forces, levers, pulleys and gears
offers: [values, units, algebra, links]
moves:
  - reduce the system in stages, then solve for one part
  - balance forces, moments or currents
  - flip a switch, or add or remove a part
evidence: the printed values and how the parts connect
avoid: unstated parameters (give g, and say what is ideal); unclear junctions
