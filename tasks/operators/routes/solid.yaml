summary: solids, nets, views and stacks of cubes
offers: [values, units, algebra, links]
moves:
  - derive a missing dimension, then a volume or surface area
  - cut, join, fill or recast the solid
  - fold the net and relate its faces
evidence: the marked dimensions and visible faces
avoid: hidden dimensions or cubes; leaving open which faces count or how to treat pi
