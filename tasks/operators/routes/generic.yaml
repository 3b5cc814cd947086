summary: any other image with something to count, read or compare
offers: [values, items]
topics: [content creation, suggestions]
moves:
  - select things by a visible condition, then combine their numbers or counts
evidence: three or more things that can be read or counted without doubt
avoid: opinions, advice and outside knowledge; faint details
