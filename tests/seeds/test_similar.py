import pytest
from hypothesis import given
from hypothesis import strategies as st

from verimill.seeds.similar import near_duplicate

SAME = """
What is the sum of the two largest bars? | what's the total of the 2 highest bars
In 2019, what was the revenue of Acme? | What was Acme's revenue in 2019?
According to the chart, how many bars exceed 1,000? | What is the number of bars that exceed 1000?
What is the sum of Peru and Chile? | Calculate the sum of Chile and Peru.
What is the difference between Peru and Chile? | Find the difference between Chile and Peru.
Find the value of $x$. | What is x?
Which year had the most sales? | In what year were sales highest?
By how much does Oslo exceed Bern? | By how much does Oslo exceed Bern in the chart?
Find $\\angle ABC$ if it is 30^\\circ. | Find angle ABC if it is 30°.
What is the mean? Round to 1 decimal place. | Round to one decimal place. What is the average?
What is the average value across all categories? | What is the mean of the categories?
如图，三角形ABC的面积是多少？ | 求三角形ABC的面积。
Wie hoch ist der Umsatz im Jahr 2020? | Berechne den Umsatz im Jahr 2020.
Какова площадь треугольника? | Найдите площадь треугольника.
Mikä on myynti vuonna 2020? | Vuonna 2020, mikä on myynti?
"""
DIFFERENT = """
Which country sold the most cars? | Which country sold the least cars?
What is the value for Austria? | What is the value for Australia?
What is the value of bar A? | What is the value of bar B?
What is the sum of A and B? | What is the sum of B?
What were sales in 2019? | What were sales in 2018?
How many bars exceed 1.5? | How many bars exceed 15?
How many values are above -5? | How many values are above 5?
What is the sum of Peru and Chile? | What is the mean of Peru and Chile?
What is the ratio of Group A to Group B? | Find the ratio of Group B to Group A.
Is Oslo larger than Bern? | Is Bern larger than Oslo?
What is Oslo minus Bern? | Compute Bern minus Oslo.
What is Oslo divided by Bern? | What is Bern divided by Oslo?
Subtract Oslo from Bern. | Subtract Bern from Oslo.
Does the frog eat the snake? | Does the snake eat the frog?
Add Oslo in 2019 and Bern in 2020. | Add Oslo in 2020 and Bern in 2019.
What is the sum of Oslo in 2019 and Bern in 2020? | Find the total of Oslo in 2020 and Bern in 2019.
Find (a + b) * c. | Find a + b * c.
Find x². | Find x.
Which bar is highest? | What is the value of the highest bar?
Which bars are red? | Which bars aren't red?
How many have at least 3? | How many have at most 3?
What is the highest value? | What is the second highest value?
What is the total from 2010 to 2015? | What is the total of 2010 and 2015?
What is the total between 2010 and 2015? | What is the total of 2010 and 2015?
What is the mean of Oslo, Bern and Rome? | What is the mean of Oslo and Bern?
What is the sales figure for IT? | What is the sales figure?
How many bars are below the mean? | How many bars are above the mean?
How many cubes are there? | How many cubes are there in the top row?
哪一年的销量最高？ | 哪一年的销量最低？
甲比乙多多少？ | 乙比甲多多少？
最大の値はいくつですか | 最小の値はいくつですか
सबसे अधिक बिक्री किस वर्ष हुई? | सबसे कम बिक्री किस वर्ष हुई?
Quel pays vend le plus ? | Quel pays vend le moins ?
"""


@pytest.mark.parametrize(
    ("pair", "expected"),
    [(line, block is SAME) for block in (SAME, DIFFERENT) for line in block.strip().splitlines()],
)
def test_pairs(pair, expected):
    a, b = pair.split(" | ")
    assert near_duplicate(a, b) is expected
    assert near_duplicate(b, a) is expected


@given(st.text(max_size=60), st.integers(0, 999))
def test_any_text_repeats_itself_but_not_with_another_number(text, number):
    assert near_duplicate(text, text)
    assert not near_duplicate(f"{text} {number}", f"{text} {number + 1}")
