"""What the short names in a run mean, for people."""

STAGES = {
    "ingest": "Read",
    "tag": "Route",
    "evolve": "Evolve",
    "question_gate": "Question gate",
    "forward": "Forward",
    "solve": "Solve",
    "refute": "Refute",
    "decide": "Decide",
    "audit": "Seed's answer",
}

CHECKS = {
    "distinct": "Is it new for this image?",
    "grounded": "Does the image show all that it names?",
    "consistent": "Is it well posed?",
    "needs_image": "Does it take the image to answer it?",
    "harder": "Is it harder than its seed?",
    "schema": "Does the answer fit its contract?",
    "consensus": "Do two blind solvers agree?",
    "program": "Does the program give the answer from the facts?",
    "refutation": "Does the answer survive an independent check?",
    "evidence": "Is each fact confirmed at its source?",
    "gold": "Does it reach the seed's own answer?",
    "hides_a_given": "Does it ask for something that the forward question gives?",
    "no_leak": "Does it keep its own answer hidden?",
    "gives_answer": "Does it state the forward answer?",
    "one_answer": "Has it just one answer?",
    "recovered": "Does a blind solver recover the hidden given?",
}

REASONS = {
    "invalid": "The row or its image cannot be read",
    "duplicate_seed": "The seed repeats an earlier one",
    "excluded": "The seed is in an excluded benchmark",
    "no_image": "The seed has no image",
    "no_question": "The seed has no question",
    "nothing_quantitative": "The image holds nothing to reason about",
    "image_cap": "The image has all the questions that it may have",
    "no_candidate": "No operator gave a question",
    "no_usable_values": "Too few values could be read from the image",
    "values_misread": "The model's readings disagree with the image",
    "outranked": "A spare candidate: better ones went on",
    "duplicate": "The question repeats another on this image",
    "ungrounded": "The question names something that the image lacks",
    "ill_posed": "The question is inconsistent or ambiguous",
    "text_only": "The question can be answered without the image",
    "not_harder": "The question is no harder than its seed",
    "no_usable_answer": "No solver's answer fits the contract",
    "no_consensus": "The solvers disagree",
    "program_failed": "The program does not give the answer",
    "evidence_failed": "A fact is not confirmed at its source",
    "refuted": "The refuter reached another result",
    "abstained": "The decider could not settle a conflict",
    "no_reasoning": "The solver gave no reasoning",
    "contradicts_seed": "The verified answer is not the seed's",
    "uncheckable_answer": "No checker fits the seed's answer",
    "wrong_forward": "The reasoning does not reach the seed's answer",
    "malformed": "A reply did not fit its schema",
    "truncated": "A reply hit the token limit",
    "refused": "The model refused",
    "bad_request": "The server rejected a request",
}

VERDICTS = {"rl": "SFT + RL", "sft_only": "SFT only", "rejected": "Rejected", "canary": "Canary"}

# Why accepted rows stay out of RL. Each ends a sentence about those rows.
SFT_ONLY = {
    "same_model": "rest on one model's reading of the image; a second model as `reader` can unlock them",
    "unchecked_given": "use a number that neither the image nor the question confirms",
    "free_form": "have no deterministic checker",
    "guessable_cap": "are past the cap on choice and yes/no questions",
    "answer_balance": "would make one choice or yes/no answer too common",
    "target_reached": "came after the target was reached",
}

TIERS = {
    "measured": "Every fact from the image was found by OCR or measured in pixels",
    "cross-model": "A second model re-read the facts that could not be measured",
    "same-model": "Only the solvers' model saw some of the facts",
}

CANARY_CAVEAT = (
    "Canaries are seeds' own questions, verified blind. They are easier than evolved questions, and a seed's own "
    "answer can be wrong, so this is not the precision of the evolved rows. An audit measures that."
)


def spaced(name: str) -> str:
    return name.replace("_", " ")
