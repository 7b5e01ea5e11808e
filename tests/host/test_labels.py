"""Stored labels, and how they reach later runs."""

import evalhawk
from evalhawk import Label
from support.project import confusion

ROWS = [{"input": f"text {n}"} for n in range(4)]


class Yes:
    judge_id = "yes"

    def judge(self, case):
        return True


def label_rows(answers, design="random"):
    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run().sheets
        contents = [row.content for row in sheet.rows()]
        sheet.add_labels(
            Label(content=contents[at], value=value, labeller=who, design=design)
            for at, who, value in answers
        )
        return list(sheet.rows())


def test_the_majority_stands_ties_stay_open_and_a_labeller_can_think_again():
    evalhawk.evaluate(ROWS, [Yes()])

    rows = label_rows(
        [
            *[(0, "a", True), (0, "b", True), (0, "c", False)],
            *[(1, "a", True), (1, "b", False)],
            *[(2, "a", True), (2, "a", False)],
        ]
    )

    assert [row.label for row in rows] == [True, None, False, None]
    assert confusion(evalhawk.evaluate(ROWS, [Yes()]).results[0].counts) == (1, 1, 0, 0)


def test_a_withdrawn_label_counts_no_more():
    evalhawk.evaluate(ROWS, [Yes()])
    content = label_rows([(0, "a", True)])[0].content

    with evalhawk.Workspace() as workspace:
        (sheet,) = workspace.run().sheets
        sheet.add_labels([Label(content=content, value=None, labeller="a", withdrawn=True)])
        assert [row.label for row in sheet.rows()] == [None] * 4


def test_a_random_draw_from_one_dataset_is_not_one_from_another():
    evalhawk.evaluate(ROWS, [Yes()])
    label_rows([(0, "a", True)])

    evalhawk.evaluate(ROWS[::-1], [Yes()])
    assert [(row.label, row.design) for row in label_rows([])][-1] == (True, "random")
    evalhawk.evaluate([*ROWS, {"input": "new"}], [Yes()])
    assert next((row.label, row.design) for row in label_rows([])) == (True, "picked")


def test_labelling_a_row_for_another_dataset_does_not_undo_its_draw_for_this_one():
    evalhawk.evaluate(ROWS, [Yes()])
    label_rows([(0, "a", True)])
    evalhawk.evaluate([*ROWS, {"input": "new"}], [Yes()])
    label_rows([(0, "a", False)])

    evalhawk.evaluate(ROWS, [Yes()])

    assert next((row.label, row.design) for row in label_rows([])) == (False, "random")


def test_rows_that_differ_only_in_metadata_have_their_own_labels():
    asks = [("a", "French?"), ("a", "Polite?"), ("a", "French?"), ("b", "French?")]
    rows = [{"input": text, "ask": ask} for text, ask in asks]
    evalhawk.evaluate(rows, [Yes()])
    unshown = label_rows([(0, "x", False), (3, "x", True)])
    assert unshown[0].content == unshown[1].content

    evalhawk.evaluate(rows, [Yes()], metadata_columns=["ask"])
    assert [row.label for row in label_rows([])] == [None, None, None, True]
    labelled = label_rows([(0, "x", True), (1, "x", False), (3, "x", True)])
    assert [row.label for row in labelled] == [True, False, True, True]
