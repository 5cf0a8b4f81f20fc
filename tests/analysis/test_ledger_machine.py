"""A team works in any order, beside a plain record of what each of them answered on which text."""

import pandas as pd
from helpers import add
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import noisyag_core as noisyag
from noisyag_core.analysis.review import cards, handouts
from noisyag_core.data.store import review_log
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set

REVIEWERS = st.sampled_from(["ann", "bob"])
ANSWERS = st.sampled_from(["a", "b", "c", "a|b", "(none)"])
ANY = st.integers(0, 99)


class Team(RuleBasedStateMachine):
    """`batches` holds (item, text, reviewer, answer) for every answer that should stand."""

    def __init__(self):
        super().__init__()
        rows = [(f"i{n}", f"text {n}", "abc"[n % 3]) for n in range(18)]
        self.file = pd.DataFrame(rows, columns=["item", "text", "label"])
        self.name, self.sheets, self.batches, self.bytes = add(self.file).name, [], {}, b""

    @property
    def given(self):
        return label_set(noisyag.load_dataset(self.name), "label")

    @property
    def standing(self):
        return [each for batch in self.batches.values() for each in batch]

    @initialize()
    def start_with_a_filled_sheet(self):
        self.hand_out("ann", "measure")
        self.fill_in(0, [(0, "a"), (2, "b")])

    @rule(reviewer=REVIEWERS, goal=st.sampled_from(["measure", "confirm"]))
    def hand_out(self, reviewer, goal):
        if made := handouts.hand_out(self.given, None, goal, 3, place="sheet", reviewer=reviewer):
            self.sheets.append((reviewer, handouts.sheet_of(self.given.dataset, made)))

    @rule(which=ANY, cells=st.lists(st.tuples(ANY, ANSWERS), min_size=1, max_size=3))
    def fill_in(self, which, cells):
        """The copy from before stays, and may be imported later."""
        reviewer, sheet = self.sheets[which % len(self.sheets)]
        sheet = sheet.copy()
        for row, answer in cells:
            sheet.loc[row % len(sheet), "checked"] = answer
        self.sheets.append((reviewer, sheet))
        self.take_in(len(self.sheets) - 1, bare=False)

    @rule(which=ANY, bare=st.booleans())
    def take_in(self, which, bare):
        reviewer, sheet = self.sheets[which % len(self.sheets)]
        rows = sheet.dropna(subset="checked")[["item", "text", "checked"]].to_numpy().tolist()
        given = [(item, text, reviewer, answer) for item, text, answer in rows]
        new = [each for each in given if each not in self.standing]
        is_current = sheet["text"].isin(self.file["text"]).all()
        table = sheet[::-1].drop(columns="handout") if bare and is_current else sheet
        batch = noisyag.add_checks(self.name, table, reviewer=reviewer)["batch"]
        assert bool(batch) == bool(new)
        if batch:
            self.batches[batch] = new

    @rule(reviewer=REVIEWERS, answer=st.sampled_from("abc"), presses=st.integers(1, 2))
    def answer_a_card(self, reviewer, answer, presses):
        if card := cards.next_card(self.given, None, "measure", reviewer):
            for _ in range(presses):
                cards.answer_card(self.given.dataset, card, [answer])
            self.batches[card.batch] = [(card.request.item, card.texts["text"], reviewer, answer)]

    @precondition(lambda self: self.batches)
    @rule(which=ANY)
    def undo(self, which):
        batch = [*self.batches][which % len(self.batches)]
        assert noisyag.undo_checks(self.name, batch) == len(self.batches.pop(batch))
        assert noisyag.undo_checks(self.name, batch) == 0

    @rule(which=ANY)
    def take_back_a_sheet(self, which):
        noisyag.undo_checks(self.name, self.sheets[which % len(self.sheets)][1]["handout"][0])

    @rule(row=ANY, change=st.sampled_from(["rewrite", "swap", "remove", "restore"]))
    def update(self, row, change):
        file, row = self.file[::-1].reset_index(drop=True), row % len(self.file)
        if change == "rewrite":
            file.loc[row, "text"] += " anew"
        elif change == "swap":
            file.loc[[row, 0], "text"] = file.loc[[0, row], "text"].to_numpy()
        elif change == "remove" and len(file) > 14:
            file = file.drop(row)
        else:
            file["text"] = "text " + file["item"].str[1:]
        self.store(file)

    @rule()
    def feed_back(self):
        self.store(noisyag.corrected_labels(self.name, "label"))

    def store(self, file):
        if file["label"].nunique() == 3:
            draws = noisyag.review_draws(self.name)
            noisyag.update_dataset(self.name, file, force=True)
            facts = ["item", "chance", "frame", "version", "label", "source"]
            pd.testing.assert_frame_equal(noisyag.review_draws(self.name)[facts], draws[facts])
            self.file = file[["item", "text", "label"]]

    @invariant()
    def no_answer_is_lost_or_moved(self):
        review = read_checks(self.given.dataset)
        latest = {each[:3]: each[3] for each in self.standing}
        present = set(zip(self.file["item"], self.file["text"], strict=True))
        applied = {
            (*review.dataset.items.loc[row, ["item", "text"]], check.batch.reviewer): "|".join(
                review.dataset.classes[code] for code in sorted(classes)
            )
            or "(none)"
            for row, verdict in review.verdicts.items()
            for check, classes in verdict.voices
        }
        assert applied == {who: answer for who, answer in latest.items() if who[:2] in present}
        assert len(review.log) == len(self.standing)
        assert len({turn.key for turn in review.selections}) == len(review.selections)

    @invariant()
    def the_ledger_only_grows(self):
        content = review_log(self.name).read_bytes()
        assert content.startswith(self.bytes)
        self.bytes = content

    @invariant()
    def no_unanswered_item_is_out_twice_unless_an_undo_reopened_it(self):
        record = read_checks(self.given.dataset).ledger
        ever = {a.key for each in record.events for a in getattr(each, "answers", ())}
        out = [r.key for each in record.out.values() for r in each if r.key not in ever]
        assert len(out) == len(set(out))


TestTeam = Team.TestCase
TestTeam.settings = settings(max_examples=12, stateful_step_count=20)
