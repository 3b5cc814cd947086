"""The words that can change without changing what a question asks."""

# A word belongs here only if dropping it never changes the answer: no negation, quantifier or comparison.
_FILLERS = {
    "en": """a an the is are was were be been being am do does did has have had will would can could should of in
        on at for with to by as and that this these those it its s there their they them you your me we i what
        which whats please kindly tell give state report identify find calculate compute determine evaluate
        solve work get provide name read according based using use given shown show shows showing seen
        displayed depicted presented illustrated pictured recorded listed following look looking refer
        chart graph figure diagram image picture plot table data information value values amount measure
        here then so if during among across between from than question whose how much""",
    "de": """der die das den dem des ein eine einer eines einem einen ist sind war waren hat haben hatte was wie
        welche welcher welches welchem welchen im in am von vom für und es gibt bitte laut berechne berechnen
        bestimme bestimmen sie gib an diagramm abbildung bild grafik tabelle wert beträgt hoch groß zeigt""",
    "fr": """le la les l un une des du de d est sont était a quel quelle quels quelles que qu ce cette en dans
        pour et il y t selon calculez calculer trouvez trouver déterminez graphique figure image tableau
        valeur sur""",
    "es": """el la los las un una es son era fue cuál cuáles qué que de del en y hay tiene según por favor para
        calcula calcule halla encuentra determina gráfico gráfica figura imagen tabla valor se muestra""",
    "pt": """o a os as um uma é são era foi qual quais que de do da dos das em no na e há tem segundo para
        calcule encontre determine gráfico figura imagem tabela valor""",
    "it": """il lo la i gli le l un una è sono era qual quale quali che di del della dei in nel nella e ha per
        calcola trova determina grafico figura immagine tabella valore""",
    "ru": """в во на и из по для у какой какая какое какие каков какова каково чему равен равна равно был была
        было найдите найди вычислите определите пожалуйста согласно графике графику диаграмме диаграмма
        рисунке таблице значение это""",
    "zh": "的 是 了 吗 呢 请 问 在 有 和 与 为 求 个",
    "ja": "の は が を に で と も か",
}
FILLERS = {language: frozenset(words.split()) for language, words in _FILLERS.items()}

# Phrases, as regular expressions, and the word that stands for them.
PHRASES = {
    r"how many times": "times",
    r"how many|(?:total )?number of|count(?: of)?(?= the)": "count",
    r"at least": "atleast",
    r"at most": "atmost",
    r"per ?cent(?:age)?|%": "percent",
    r"(?<=\w)n['’]t": " not",
    r"(?:work|figure) out|in the year|in year|(?:across|among|of|for) all": "",
    r"add(?:ed)? (?:up|together)|in total|in all|sum total": "sum",
    r"(?:table|figure|chart|graph|diagram|image|picture) (?:above|below)": "",
    r"如图所示|如图|根据图表|根据图|图表中|图中|请问|计算|是多少|等于多少|是什么|多少|哪一个|哪个": "",
    r"ですか|でしょうか|求めなさい|求めよ|てください|いくつ|いくら|グラフ": "",
}

_SYNONYMS = """
    max maximum highest largest greatest biggest most peak
    min minimum lowest smallest least fewest
    more greater higher larger bigger
    less fewer lower smaller
    sum total combined altogether
    mean average
    difference gap
    increase rise rose grow grew growth
    decrease fall fell drop decline
    color colour
    gray grey
    * × ·
    / ÷
    - −
    ° degree degrees circ
    angle ∠
    triangle △
    pi π
"""
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth"
SYNONYMS = {
    **{word: line.split()[0] for line in _SYNONYMS.strip().splitlines() for word in line.split()},
    **{word: str(number) for number, word in enumerate(_NUMBERS.split())},
    **{word: f"{number}th" for number, word in enumerate(_ORDINALS.split(), 1)},
}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What follows one of these has a role that the other operand has not: A to B is not B to A.
DIRECTED = _words("to than from by per over minus exceed before after above below left right - / ^ < > ≤ ≥ = 比 减 除")
CONJUNCTIONS = _words("and or und oder et ou y e и или 和 与 或 と")

# Words of stock questions and answering instructions. They say nothing of where a question came from.
STOCK = _words(
    """max min more less sum mean median mode range difference ratio product count percent increase decrease times
    bar line segment slice point axis legend label color category year row column blue green red orange yellow
    gray black white dark light left right top bottom middle area perimeter circumference volume surface length
    width height side radius diameter angle arc chord triangle circle square rectangle parallelogram trapezoid
    rhombus polygon quadrilateral regular shaded region shape tangent parallel similar congruent function slope
    equation variable round nearest tenth hundredth whole integer number decimal place fraction simplest form
    simplify necessary assume appear express write answer final option choice correct letter select choose true
    false statement word phrase single step reason reasoning think process hint end unit requiring directly
    boxed put within first not or all each any one when where who why yes no object many type kind"""
)
