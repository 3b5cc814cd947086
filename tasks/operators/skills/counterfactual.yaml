ask: >-
  Change one or two things relative to what is shown (doubled, removed, moved), and ask for a result that also
  needs unchanged facts.
contracts: [number, ratio, category, list, point, boolean, choice]
weight: 1.25
