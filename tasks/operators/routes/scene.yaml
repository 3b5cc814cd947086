summary: photographs and rendered scenes with distinct objects
offers: [items, links]
topics: [description, detection, scenes, medical imaging]
moves:
  - count objects that meet two conditions, for two groups, and combine the counts
  - reach an object through a chain of positions
evidence: large, distinct objects, with their colour, kind and position as the viewer sees it
avoid: tiny, hidden or cut-off objects; counts above 15; matters of taste; identities or diagnoses
