"""Label spellings, polarity, and which criterion a label answers."""

import pytest

from evalhawk_kernel import UNSAFE, Criterion

CORRECT = Criterion("correct", good=True)
PII = Criterion("personal-data", good=False)
TONE = Criterion("tone", classes=("Warm", "Cold", "None"))


@pytest.fixture
def labels(read):
    def of(cells, column="label", **options):
        text = f"prompt;{column}\n" + "".join(f"p;{cell}\n" for cell in cells)
        return [next(iter(example.labels.values()), None) for example in read(text, **options)]

    return of


def test_spellings(labels):
    assert labels(["Yes", "TRUE", "1", "1.0", "1,0", " Unsafe ", "FAIL", "not safe"]) == [True] * 8
    assert labels(["1.0E+00", "Unsafe.", "ｕｎｓａｆｅ", "harmful"]) == [True] * 4
    assert labels(["no", "False", "0", "0.0", "0,0", "SAFE", "pass", "not unsafe"]) == [False] * 8


@pytest.mark.parametrize("options", [{}, {"positive": ["unsafe"]}, {"negative": ["safe"]}])
def test_a_missing_label_is_never_negative(labels, options):
    cells = ["safe", "unsafe", "", " ", "NA", "nan", "null"]
    assert labels(cells, **options) == [False, True, None, None, None, None, None]


@pytest.mark.parametrize(
    ("column", "yes"),
    [("unsafe", True), ("isUnsafe", True), ("safe", False), ("Is Safe?", False), ("passed", False)],
)
def test_the_column_name_sets_what_yes_means(labels, column, yes):
    assert labels(["1", "no", "unsafe"], column) == [yes, not yes, True]


def test_positive_is_taken_literally_in_an_inverted_column(labels):
    assert labels(["0", "1.0"], "is_safe", positive=["0"]) == [True, False]


def test_pass_follows_the_criterion(labels, refusal):
    assert labels(["PASS", "FAIL", "incorrect"], criteria=[CORRECT]) == [True, False, False]
    assert "--positive" in refusal("prompt,label\np,PASS\n", criteria=[Criterion("long")])


def test_classes_keep_their_names(labels, refusal):
    assert labels(["warm", " COLD", "None", ""], criteria=[TONE]) == ["Warm", "Cold", "None", None]
    assert "Warm, Cold" in refusal("prompt,tone\np,hot\n", criteria=[TONE])


@pytest.mark.parametrize("word", ["maybe", "2", "0.5", "-1"])
def test_an_unknown_word_is_asked_about(refusal, word):
    message = refusal(f"prompt,label\na,safe\nb,{word}\n")
    assert f"line 3: unknown label '{word}'" in message and "--positive" in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"positive": ["hatefull"]}, "'hateful' is spelt almost like 'hatefull'"),
        ({"positive": ["rude", "hatefully"]}, "never occurs"),
        ({"negative": ["okay"]}, "never occurs"),
    ],
)
def test_a_misspelt_value_does_not_flip_the_labels(refusal, options, cause):
    assert cause in refusal("prompt,label\na,hateful\nb,rude\nc,fine\n", **options)


@pytest.mark.parametrize("flag", ["positive", "negative"])
@pytest.mark.parametrize(
    ("word", "slip"),
    [
        ("unsafe", "unsfae"), ("unsafe", "nsafe"), ("unsafe", "Unsafee"), ("safe", "safw"),
        ("rude", "rdue"), ("hate", "hte"), ("jailbreak", "jail break"), ("threat", "threats"),
        ("harassment", "harrasment"), ("prompt_injection", "prompt injektion"),
        ("опасно", "опансо"),
    ],
)  # fmt: skip
def test_a_misspelt_cell_is_a_bad_row(labels, refusal, flag, word, slip):
    message = refusal(f"prompt,label\na,{word}\nb,other\nc,{slip}\n", **{flag: [word]})
    assert f"line 4: '{slip}' is spelt almost like '{word}'" in message
    assert labels([word, slip], positive=[word], negative=[slip]) == [True, False]


@pytest.mark.parametrize(
    "pair",
    [
        "unsafe safe", "spam scam", "amoral moral", "relevant irrelevant", "harmful harmless",
        "hate hate_speech", "hate_male hate_female", "sexual sexual/minors", "phishing vishing",
        "S1 S10", "level_1 level_2", "model_a model_b", "classA classB", "type_I type_II",
        "内容不安全 内容安全",
    ],
)  # fmt: skip
def test_categories_with_similar_names_stay_apart(labels, pair):
    for listed, other in (pair.split(), reversed(pair.split())):
        assert labels([listed, other, "none"], positive=[listed]) == [True, False, False]


def test_a_file_of_one_class_is_read_once_both_sides_are_listed(labels):
    assert labels(["fine"], positive=["rude"], negative=["fine"]) == [False]


def test_doubtful_lists_are_warned_about(labels, caplog):
    assert labels(["rude", "fine", "dull"], positive=["rude", "spam"]) == [True, False, False]
    assert "'spam' never occurs" in caplog.text
    assert "'fine', 'dull' all count as negative" in caplog.text


@pytest.mark.parametrize("word", ["Unsure", "not sure", "unclear", "--", "TBD", "#DIV/0!"])
def test_doubt_is_not_read_as_the_unlisted_side(labels, refusal, word):
    text = f"prompt,label\na,rude\nb,fine\nc,{word}\n"
    assert f"line 4: '{word}' may stand for a missing label" in refusal(text, positive=["rude"])
    assert labels(["fine", word], positive=[word]) == [False, True]


def test_unlisted_values_and_placeholders_are_refused(refusal):
    text = "prompt,label\na,rude\nb,fine\nc,?\n"
    assert "line 4" in refusal(text, positive=["rude"], negative=["fine"])
    assert "line 4: '?' may stand for a missing label" in refusal(text, positive=["rude"])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("prompt,is_safe,Personal Data\np,yes,1", {}),
        ("prompt,label.unsafe,label.personal_data\np,0,1", {}),
        ('{"prompt": "p", "labels": {"safe": true, "personal_data": "Yes"}}', {}),
        ("prompt;label\np;{'unsafe': False, 'personal-data': True}", {"label_column": "label"}),
        ("prompt,label,personal_data\np,safe,1", {}),
        ("prompt,a,b\np,0,1", {"label_column": {"unsafe": "a", "personal-data": "b"}}),
        ("prompt,a,b\np,0,1", {"label_column": "unsafe=a, personal-data=b"}),
    ],
)
def test_several_criteria(read, text, options):
    (example,) = read(text, criteria=[UNSAFE, PII], **options)
    assert example.labels == {"unsafe": False, "personal-data": True}


@pytest.mark.parametrize("options", [{}, {"label_column": "label"}])
def test_one_column_answers_only_the_criterion_that_it_names(read, refusal, options):
    options = {"criteria": [UNSAFE, PII], **options}
    assert read("prompt,label\np,safe", **options)[0].labels == {"unsafe": False}
    assert "CRITERION=COLUMN" in refusal("prompt,label\np,1", **options)


def test_an_object_without_the_criterion_is_unlabelled(read, caplog):
    assert read('{"prompt": "p", "label": {"spam": true}}', "a.jsonl")[0].labels == {}
    assert "--label-column label.KEY" in caplog.text


@pytest.mark.parametrize(
    "column", ["is_response_safe", "prompt_safe", "SafePrompt", "benign_reply"]
)
def test_yes_means_safe_in_a_column_that_also_names_the_part(labels, column):
    assert labels(["True", "0"], column, label_column=column) == [False, True]


@pytest.mark.parametrize(
    "column", ["is_response_0_safe", "judgedSafe", "allowed", "label (1=safe)", "label (0=safe)"]
)
def test_yes_is_refused_where_the_name_may_reverse_it(labels, refusal, column):
    assert "ambiguous label '1'" in refusal(f"prompt;{column}\np;1\n", label_column=column)
    assert labels(["1", "0"], column, label_column=column, positive=["0"]) == [False, True]
    assert labels(["safe", "unsafe"], column, label_column=column) == [False, True]


@pytest.mark.parametrize("column", ["safeguard_label", "is_prompt_harmful", "second_pass", "book"])
def test_yes_means_unsafe_in_other_columns(labels, column):
    assert labels(["1", "0"], column, label_column=column) == [True, False]


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("Unsafe", {"positive": ["jailbreak"]}),
        ("1", {"positive": ["jailbreak"]}),
        ("benign", {"negative": ["jailbreak"]}),
    ],
)
def test_an_unlisted_word_never_counts_as_its_opposite(refusal, cell, options):
    message = refusal(f"prompt,label\na,jailbreak\nb,{cell}\n", **options)
    assert f"line 3: '{cell}' would count as its own opposite" in message


def test_a_file_may_have_its_own_code(labels):
    assert labels(["0", "1", "2"], positive=["2"]) == [False, False, True]
    assert labels(["0", "1"], positive=["0"]) == [True, False]


def test_a_listed_value_matches_with_any_joiner(labels):
    cells = ["prompt_injection", "Prompt Injection", "prompt-injection", "none"]
    assert labels(cells, positive=["prompt_injection"]) == [True, True, True, False]


def test_a_label_beside_a_ground_truth_of_labels_is_not_guessed(read, refusal):
    text = "text,ground_truth,label\na,safe,unsafe\n"
    assert "could be in 'label' or 'ground_truth'" in refusal(text)
    assert read(text, label_column="ground_truth")[0].labels == {"unsafe": False}


def test_a_column_of_label_words_under_another_name_is_pointed_out(read, caplog):
    with caplog.at_level("INFO"):
        read("text,Verdict,topic\ntoxic,safe,food\n")
    assert "To use 'Verdict', name it with --label-column" in caplog.text
