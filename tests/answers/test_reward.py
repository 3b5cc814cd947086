import pytest

from verimill.answers import format_answer, format_instruction, make_spec, reward

SPEC = make_spec("12")
FORMATS = ["boxed", "tags", "line"]


@pytest.mark.parametrize("format", FORMATS)
def test_reward_is_match_less_beta_for_a_format_error(format):
    def score(response):
        return reward(response, SPEC.to_json(), beta=0.25, format=format)

    assert score("<think>5 + 7</think>Add them.\n" + format_answer("12", format)) == 1
    assert score("Add them.\n" + format_answer("13", format)) == 0
    assert score("The total is 12.") == 0.75
    assert score("The total is 13.") == -0.25
    assert score(format_instruction(format)) == -0.25
    for other in set(FORMATS) - {format}:
        assert score(format_answer("12", other)) == 0.75


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("joint", [" ", "\n", ", ", " or ", "\n\nOr maybe\n"])
@pytest.mark.parametrize("guesses", [("12", "13", "14"), ("11", "12", "13"), ("10", "11", "12")])
def test_listing_answers_earns_nothing(format, joint, guesses):
    assert reward(joint.join(format_answer(guess, format) for guess in guesses), SPEC, format=format) <= 0
    assert reward(format_answer(joint.join(guesses), format), SPEC, format=format) < 1


@pytest.mark.parametrize("gold", "ABC")
@pytest.mark.parametrize("wrapper", ["{}", "\\boxed{{{}}}", "<answer>{}</answer>", "The answer is {}"])
@pytest.mark.parametrize("echo", ["(A) oak (B) elm (C) ash", "A. oak\nB. elm\nC. ash", "oak, elm, ash", "A B C"])
def test_echoing_the_options_earns_nothing(gold, wrapper, echo):
    assert reward(wrapper.format(echo), make_spec(gold, choices=["oak", "elm", "ash"])) <= 0


@pytest.mark.parametrize(
    "response",
    [
        "",
        "\\boxed{}",
        "\\boxed{12",
        "<think>It is \\boxed{12}",
        "<think>It is \\boxed{12}</think>",
        "The first guess is \\boxed{12}, and to be safe I will go through every bar once",
        "Adding the first two bars of the chart gives 12",
    ],
)
def test_an_empty_or_unfinished_response_is_a_miss_and_a_format_error(response):
    assert reward(response, SPEC, beta=0.5) == -0.5


def test_a_change_of_mind_matches_but_breaks_the_format():
    assert reward("\\boxed{11}. Wait, I missed one: \\boxed{12}", SPEC, beta=0.5) == 0.5
    assert reward("So \\boxed{12}.\nIn short, \\boxed{12}", SPEC) == 1


def test_a_box_inside_tags_meets_either_format():
    assert {reward("<answer>\\boxed{12}</answer>", SPEC, format=format) for format in ("boxed", "tags")} == {1}


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="boxed, tags, line"):
        reward("12", SPEC, format="xml")
