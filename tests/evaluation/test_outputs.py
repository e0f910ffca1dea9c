"""Other programs' outputs, in the shapes that they are saved in."""

import json
from pathlib import Path

import pytest

import storyend
from tests import toys

CASES = Path(__file__).with_name("outputs")
DATA = CASES / "data.csv"
ENDINGS = (CASES / "good-outputs.txt").read_text().splitlines()
IDS = ["s1", "s2", "s3", "s4"]
GOLD = [row["sentence5"] for row in toys.read_csv(DATA)]
BY_ID = dict(zip(IDS, ENDINGS, strict=True))


def score(data, outputs, metric="bleu2", **options):
    report = storyend.evaluate(data, outputs=outputs, **options)
    assert not report.warnings
    return round(report.systems[0].metrics[metric].value, 2)


def lines(template):
    rows = enumerate(zip(IDS, ENDINGS, GOLD, strict=True))
    return "".join(template.format(k=k, n=k + 1, id=id, text=text, gold=gold) + "\n" for k, (id, text, gold) in rows)


@pytest.mark.parametrize(
    ("file", "place"),
    [
        ("good-outputs.txt", "one a line"),
        ("gold-column-a.jsonl", "column generated"),
        ("token-list-a.jsonl", "column prediction"),
        ("index-prefix-a.csv", "each after its row number"),
        ("generated-key.jsonl", "column generated_text"),
        ("prediction-no-id.csv", "column prediction"),
        ("id-dict.json", "its items"),
        ("pipeline.jsonl", "its items"),
        ("stray-cr-a.txt", "one a line"),
        ("fairseq-log.txt", "the hypotheses of a fairseq log"),
    ],
)
def test_each_shape_gets_the_same_score_and_says_what_was_read(file, place, cli):
    outcome = cli("evaluate", "--data", DATA, "--outputs", CASES / file, "--format", "json")
    assert round(json.loads(outcome.out)["systems"][0]["metrics"]["bleu2"]["value"], 2) == 18.50
    assert outcome.err.splitlines()[1:] == [f"read 4 outputs from {CASES / file}, {place}"]


SHAPES = {
    "gold-in-output.csv": "output,prediction\n" + lines("{gold},{text}"),
    "gold-and-unknown.csv": "id,ending,llama\n" + lines("{id},{gold},{text}"),
    "target.tsv": "target\thypothesis\n" + lines("{gold}\t{text}"),
    "unknown.csv": "idx,my model\n" + lines("{k},{text}"),
    "one-unknown.csv": "llama\n" + lines("{text}"),
    "series.csv": ",0\n" + lines("{k},{text}"),
    "ids-from-0.csv": "id,output\n" + lines("{k},{text}"),
    "quoted.csv": lines('"{text}"'),
    "ids.tsv": "".join(reversed(lines("{id}\t{text}").splitlines(keepends=True))),
    "numbered.txt": lines("{n}. {text}"),
    "numbered-as-finished.tsv": "".join(reversed(lines("{k}\t{text}").splitlines(keepends=True))),
    "printed-lists.txt": lines("['{text}']"),
    "printed-tokens.csv": "prediction\n" + "".join(f'"{text.split()}"\n' for text in ENDINGS),
    "completions.jsonl": lines('{{"choices": [{{"message": {{"content": "{text}"}}}}]}}'),
    "old-mac.txt": lines("{text}").replace("\n", "\r"),
    "list.json": json.dumps(ENDINGS),
    "wrapped.json": json.dumps({"model": "mine", "predictions": ENDINGS}),
    "wrapped-rows.json": json.dumps({"results": [{"id": id, "pred": BY_ID[id]} for id in IDS[::-1]]}, indent=1),
    "columns.json": json.dumps({"id": IDS[::-1], "prediction": ENDINGS[::-1]}),
    "pandas.json": json.dumps({"ending": dict(enumerate(GOLD)), "mine": dict(enumerate(ENDINGS))}),
    "positions.json": json.dumps(dict(enumerate(ENDINGS))),
    "best-first.jsonl": lines('{{"id": "{id}", "outputs": ["{text}", "A worse one."]}}'),
    "chat.jsonl": lines(
        '[{{"generated_text": [{{"role": "user", "content": "Go."}}, {{"role": "assistant", "content": "{text}"}}]}}]'
    ),
    "harness.jsonl": lines('{{"doc_id": {k}, "doc": {{}}, "target": "{gold}", "filtered_resps": ["{text}"]}}'),
}


@pytest.mark.parametrize("name", SHAPES)
def test_other_shapes_of_the_same_kinds(name, tmp_path, caplog):
    (tmp_path / name).write_text(SHAPES[name], newline="")
    assert score(DATA, tmp_path / name) == 18.50
    assert "WARNING" not in caplog.text


def test_a_column_is_chosen_by_the_user_where_it_is_in_doubt(tmp_path, cli):
    file = tmp_path / "two.csv"
    file.write_text("id,small,large\n" + lines("{id},It was fine.,{text}"))
    command = ["evaluate", "--data", DATA, "--outputs", file]
    assert cli(*command).refuses("small, large", "--output-column")
    assert cli(*command, "--output-column", "huge").refuses("two.csv", "no column huge", "small, large")
    assert " 18.50 " in cli(*command, "--output-column", "large").out

    file.write_text("id,prediction,large\n" + lines("{id},It was fine.,{text}"))
    assert "the column prediction is scored, not large" in cli(*command).err
    file.write_text("id,ending\n" + lines("{id},{gold}"))
    assert "the column ending repeats the data" in cli(*command).err


def test_row_numbers_that_are_out_of_order_get_a_warning_with_a_remedy(tmp_path, cli):
    rows = "".join(reversed(lines("{k},{text}").splitlines(keepends=True)))
    file = tmp_path / "o.csv"
    file.write_text("idx,prediction\n" + rows)
    assert "name that column id" in cli("evaluate", "--data", DATA, "--outputs", file).err
    file.write_text("id,prediction\n" + rows)
    assert score(DATA, file) == 18.50


def test_what_is_no_text_is_refused(tmp_path, cli):
    file = toys.write_jsonl(tmp_path / "ids.jsonl", [{"id": id, "prediction": [17, 4, 2]} for id in IDS])
    assert cli("evaluate", "--data", DATA, "--outputs", file).refuses("line 1", "token ids")


def test_a_blank_row_of_one_column_is_an_empty_ending(tmp_path):
    file = tmp_path / "blank.csv"
    file.write_text('prediction\nIt fell.\n""\nIt rose.\nIt sank.\n')
    assert storyend.evaluate(DATA, outputs=file).systems[0].outputs == ("It fell.", "", "It rose.", "It sank.")


def test_shuffled_outputs_get_a_warning():
    data = CASES / "shuffled-data.csv"
    (warning,) = storyend.evaluate(data, outputs=CASES / "shuffled-outputs.txt").warnings
    assert "order may be wrong" in warning
    assert not storyend.evaluate(data, outputs=CASES / "shuffled-in-order.txt").warnings


@pytest.mark.parametrize("file", ["submission.csv", "harness-samples.jsonl"])
def test_choices_of_the_shared_task_and_of_the_harness(file, tmp_path):
    assert score(CASES / "cloze.csv", CASES / file, "accuracy") == 100
    first, *rest = (CASES / file).read_text().splitlines(keepends=True)
    reordered = [first, *rest[::-1]]
    (tmp_path / file).write_text("".join(reordered))
    assert score(CASES / "cloze.csv", tmp_path / file, "accuracy") == 100


def test_a_prediction_is_preferred_to_a_gold_label(tmp_path):
    file = toys.write_csv(tmp_path / "o.csv", [["label", "pred"], [1, 1], [2, 1], [1, 1], [2, 1]])
    assert score(CASES / "cloze.csv", file, "accuracy") == 50


def test_several_references(tmp_path):
    several = CASES / "multi-reference.jsonl"
    assert score(several, CASES / "good-outputs.txt") == score(several, CASES / "generated-key.jsonl") == 100
    stories = list(storyend.read_stories(several))
    table = [["story", "reference1", "reference2"], *([str(story), *story.references] for story in stories)]
    forms = [several, toys.write_csv(tmp_path / "d.csv", table), stories, list(zip(GOLD, ENDINGS, strict=True))]
    (signature,) = {storyend.evaluate(data, outputs=ENDINGS).signature for data in forms}
    assert signature != storyend.evaluate(DATA, outputs=ENDINGS).signature
