"""Python takes what people have."""

import io

import numpy as np
import pandas as pd
import pytest
import torch

import storyend
from storyend import Ending, StoryEndError
from tests import toys

CASES = toys.ROOT / "tests" / "evaluation" / "outputs"
DATA, CLOZE = CASES / "data.csv", CASES / "cloze.csv"
STORIES = list(storyend.read_stories(DATA))
ENDINGS = (CASES / "good-outputs.txt").read_text().splitlines()
BY_ID = {story.id: text for story, text in zip(STORIES[::-1], ENDINGS[::-1], strict=True)}
BY_STORY = {str(story): BY_ID[story.id] for story in STORIES}
WRITER = storyend.load_writer(lambda story: BY_STORY[story])


class Dataset:
    """As much of `datasets.Dataset` as storyend may rely on."""

    def __init__(self, rows):
        self.rows, self.column_names = rows, list(rows[0])

    def __len__(self):
        return len(self.rows)

    def __iter__(self):
        return iter(self.rows)


def shortest(story, ending):
    return -len(ending)


def bleu2(data, outputs):
    (system,) = storyend.evaluate(data, outputs=outputs).systems
    return round(system.metrics["bleu2"].value, 2)


TABLES = {
    "DataFrame": pd.read_csv,
    "indexed DataFrame": lambda file: pd.read_csv(file, index_col=0),
    "dataset": lambda file: Dataset(toys.read_csv(file)),
    "dicts": toys.read_csv,
    "stream of dicts": lambda file: iter(toys.read_csv(file)),
    "dict of columns": lambda file: pd.read_csv(file).to_dict("list"),
    "text file": lambda file: io.StringIO(file.read_text()),
    "binary file": lambda file: io.BytesIO(file.read_bytes()),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_is_read_as_its_file_is(form, tmp_path):
    table = TABLES[form]
    assert list(storyend.read_stories(table(DATA))) == STORIES
    assert [result.story for result in WRITER.write_many(table(DATA))] == STORIES
    assert bleu2(table(DATA), BY_ID) == bleu2(DATA, table(CASES / "prediction-no-id.csv")) == 18.50
    assert [choice.choice for choice in storyend.load_judge(shortest).choose_many(table(CLOZE))] == [2, 2, 2, 1]
    assert storyend.check(table(DATA)).files[0].count == 4
    storyend.write_file(table(DATA), model=WRITER, output=tmp_path / "out.csv")
    assert [row["generated_ending"] for row in toys.read_csv(tmp_path / "out.csv")] == ENDINGS


OUTPUTS = {
    "lists of Endings": lambda: [WRITER.write(story) for story in STORIES],
    "Endings": lambda: [storyend.write(story, model=WRITER) for story in STORIES],
    "Written, in any order": lambda: WRITER.write_many(map(str, STORIES[::-1])),
    "dict by id": lambda: BY_ID,
    "dict of Endings by id": lambda: {story.id: WRITER.write(story) for story in STORIES},
    "dict of columns": lambda: {"id": list(BY_ID), "prediction": list(BY_ID.values())},
    "Series": lambda: pd.Series(ENDINGS),
    "Series by id": lambda: pd.Series(BY_ID),
    "column of Endings": lambda: pd.DataFrame({"mine": [WRITER.write(story) for story in STORIES]}),
    "array": lambda: np.array(ENDINGS),
    "a pipeline's results": lambda: [[{"generated_text": text}] for text in ENDINGS],
    "open file": lambda: io.StringIO("\n".join(ENDINGS)),
}


@pytest.mark.parametrize("form", OUTPUTS)
def test_outputs_are_scored_as_their_text(form):
    assert bleu2(DATA, OUTPUTS[form]()) == bleu2(DATA, {"mine": OUTPUTS[form]()}) == 18.50


def test_references_alone_by_id_or_in_an_open_file():
    references = {story.id: story.ending for story in STORIES}
    assert bleu2(references, BY_ID) == bleu2(io.StringIO("\n".join(references.values())), ENDINGS) == 18.50


def test_a_missing_output_is_empty_and_warned_of():
    report = storyend.evaluate(DATA, outputs=[None, float("nan"), pd.NA, "It fell."])
    assert (report.systems[0].outputs, report.warnings) == (
        ("", "", "", "It fell."),
        ("outputs: 3 outputs are empty.",),
    )


def test_choices_are_outputs_too():
    choices = list(storyend.load_judge(shortest).choose_many(storyend.read_stories(CLOZE)))
    report = storyend.evaluate(CLOZE, outputs={"results": choices[::-1], "numbers": np.array([1.0, 2.0, 1.0, 1.0])})
    assert [system.metrics["accuracy"].value for system in report.systems] == [25, 75]


def test_one_story_and_its_endings_in_any_form():
    story = STORIES[0]
    (written,) = WRITER.write_many([story])
    forms = [pd.read_csv(DATA).iloc[0], {"story": str(story)}, np.array(story.sentences), io.StringIO(str(story))]
    assert {storyend.write(form, model=WRITER).text for form in [*forms, written]} == {ENDINGS[0]}

    texts = ["It was a long day.", "It fell."]
    for endings in ([Ending(text, 0) for text in texts], pd.Series(texts), pd.DataFrame({"ending": texts})):
        assert [ending.text for ending in storyend.choose(story, endings, model=shortest).endings] == texts
    assert storyend.choose(written, model=shortest).best.text == ENDINGS[0]
    assert WRITER.write(story, avoid=written.endings) == []


def test_a_torch_device_and_training_on_a_dataframe(roc, tmp_path):
    cpu = torch.device("cpu", 0)
    trained = storyend.train(
        "mgcn-dp", pd.read_csv(roc), out=tmp_path / "m", max_steps=1, device=cpu, **toys.TINY_WRITER
    )
    assert storyend.load_writer(trained.folder, device=cpu).loaded.hardware.device.type == "cpu"
    assert "overlap the data" in storyend.evaluate(roc, model=trained.folder).warnings[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bleu2(DATA, [object()] * 4), "output 1: .*object"),
        (lambda: bleu2(DATA, [0.5] * 4), "output 1: it cannot be float"),
        (lambda: bleu2(DATA, [b"It fell."] * 4), "output 1: .*bytes"),
        (lambda: bleu2(DATA, 7), "cannot be int"),
        (lambda: bleu2(DATA, {"s1": "It fell."}), "no output for the id s2"),
        (lambda: bleu2(DATA, WRITER.write_many(STORIES[1:])), "no result for story s1"),
        (lambda: bleu2(7, ENDINGS), "cannot be int"),
        (lambda: bleu2({"test": Dataset(toys.read_csv(DATA))}, ENDINGS), r"data\['test'\]"),
        (
            lambda: bleu2(pd.DataFrame({"story": ["A kite.", None], "ending": "It fell."}), ["a", "b"]),
            "2: story is empty",
        ),
        (lambda: WRITER.write({"title": "A kite."}), "no story among the keys: title"),
        (lambda: WRITER.write(pd.read_csv(DATA)), "cannot be DataFrame"),
        (lambda: storyend.choose("A kite.", pd.DataFrame({"a": ["b"]}), model=shortest), "no column ending"),
        (lambda: storyend.load_writer(device=0), "torch.device"),
    ],
)
def test_anything_else_is_refused(call, message):
    with pytest.raises(StoryEndError, match=message):
        call()
