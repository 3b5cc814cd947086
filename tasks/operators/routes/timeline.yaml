summary: timelines, calendars, clocks and Gantt charts
offers: [values, items, sequence, units]
moves:
  - total or compare durations and gaps
  - find overlaps, or the earliest finish after a delay
evidence: three or more of the times or dates shown
avoid: outside history; leaving open a.m. or p.m., or whether end days count
