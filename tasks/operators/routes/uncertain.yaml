summary: 'plots without exact values: error bars, bands, box and scatter plots'
offers: [items]
moves:
  - count or name the items whose range clears a grid line or another range
  - rank by spread, then compare bounds
evidence: positions that are clearly apart from each other and from any threshold
avoid: asking for a plotted value, or arithmetic on one; near ties
