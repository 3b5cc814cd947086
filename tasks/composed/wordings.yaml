# Each operator's wordings. {a}, {b}, ... are its labels and {all} lists them; {value} is "value", "price" or
# "percentage"; other fields are the operator's givens. The sentences that name the series, the unit and the rounding
# are added around them.
spread:
  - Among {all}, how far apart are the highest and the lowest {value}?
  - What is the range of the {value}s for {all}?
  - Of the {value}s for {all}, subtract the smallest from the largest. What do you get?
ranking:
  - Rank {all} by {value}, from highest to lowest.
  - Put {all} in order of {value}, from largest to smallest.
nearest_mean:
  - Which of {all} has the {value} closest to the mean of these {count}?
  - Average the {value}s for {all}. Whose {value} lies nearest to that average?
far_pairs:
  - From {all}, how many different pairs can be chosen whose {value}s differ by more than {limit_gap}?
  - Compare {all} two at a time. In how many of the pairs are the {value}s more than {limit_gap} apart?
widest_gap:
  - For each of {all}, find the gap between {first} and {second}. How large is the widest of these gaps?
  - Across {all}, what is the largest absolute difference between {first} and {second}?
mean:
  - What is the arithmetic mean of the {value}s for {all}?
  - Find the simple average of the {value}s shown for {all}.
lead:
  - Among {all}, by how much does the highest {value} exceed the mean of the other {others}?
  - Take the {value}s for {all}. How far is the largest above the average of the remaining {others}?
mean_above:
  - Of the {value}s for {all}, keep only those above {limit}. What is their mean?
  - What is the average of those {value}s for {all} that are greater than {limit}?
reach_mean:
  - By how much would the {value} for {a} have to rise, with the others unchanged, for the mean of {all} to be exactly {target}?
  - The {value}s for {all} are to average {target}, and only the one for {a} may change. By how much must it go up?
without_top:
  - If the largest of the {value}s for {all} were left out, by how much would their mean fall?
  - Average the {value}s for {all}, then do so again without the highest one. How much lower is the second average?
blend:
  - A weighted average gives weight w to the {value} for {a} and weight 1 - w to the {value} for {b}. For which w does it equal the {value} for {c}?
  - Let p, q and r be the {value}s for {a}, {b} and {c}. Solve pw + q(1 - w) = r for w.
group_gap:
  - By how much do {a} and {b} together exceed {c} and {d} together?
  - Add the {value}s for {a} and {b}, and then those for {c} and {d}. How much larger is the first sum?
top_share:
  - What percentage of the combined total for {all} comes from the largest of these {count}?
  - Add up the {value}s for {all}. What percentage of that sum is the highest of them?
shifted_spread:
  - Suppose the {value} for {a} rose by {rise}% and that for {b} fell by {fall}%. What would then be the gap between the highest and the lowest {value} among {all}?
  - If the {value} for {a} were {rise}% higher and that for {b} were {fall}% lower, what would be the range of the {value}s for {all}?
bar_length:
  - Suppose the {value}s are drawn as bars from a baseline of zero, and the bar for {a} is {length} cm long. How many centimetres longer is the bar for {b} than the bar for {c}?
  - On a poster, bar lengths are proportional to these {value}s, and {a} gets a bar of {length} cm. By how many centimetres does the bar for {b} exceed the bar for {c}?
slice_angle:
  - With 100% as a full circle, by how many degrees do the slices for {a} and {b} together exceed the slice for {c}?
  - The slices for {a} and {b} are merged. Taking 100% as 360 degrees, how many degrees wider is the merged slice than the one for {c}?
basket:
  - A customer buys {order}, and hands over {paid}. How much change is due?
  - You have {paid} and order {order}. How much money do you have left?
fastest_change:
  - Take only the years {all}. From one of them to the next, what is the largest average change per year, ignoring its direction?
  - For each step between successive years in the list {all}, find the average yearly change. What is the largest in absolute value?
growth_gap:
  - Find the percentage change from {a} to {b} and the percentage change from {b} to {c}, counting a fall as negative. How many percentage points apart are they?
  - By how many percentage points does the percentage change from {a} to {b} differ from that from {b} to {c}? Count a decrease as a negative change, and give the absolute difference.
off_line:
  - Estimate the {value} for {b} by linear interpolation between {a} and {c}. What is the absolute difference between that estimate and the actual {value}?
  - Had the {value} changed at a constant amount a year from {a} to {c}, how far would the result for {b} be from the one shown? Give the absolute difference.
