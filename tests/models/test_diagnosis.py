import numpy as np
import pytest

import storyend
from storyend import StoryEndError
from storyend.metrics.calibration import best_line
from storyend.models.judges.cross_encoder import _places
from storyend.models.judges.diagnosis import SCANNED
from storyend.protocols import Diagnoser
from storyend.records import Story
from storyend.sources.table import load_trainable
from tests import toys
from tests.conftest import QUICK

SENTENCES = ["Ann built a kite.", "She painted it red.", "Bo ran far.", "It rained.", "The kite worked well.", "Oh."]
SOUND, FAULTY = "Ann was happy about the kite.", "Ann were happy happy kite."
WRONG = {"Ann built a kite.": ("copy", 1), "It was blue.": ("contradiction", 2), "zz qq": ("gibberish", None)}


@pytest.fixture(scope="module")
def items(data):
    rows = []
    for wrong, (kind, sentence) in WRONG.items():
        for right in (SOUND, FAULTY):
            row = {"story": SENTENCES, "ending1": right, "ending2": wrong, "label": 1}
            rows.append(row | {"kind": kind, "sentence": sentence, "language": right == FAULTY})
    return toys.write_jsonl(data / "diagnosed.jsonl", rows)


@pytest.fixture(scope="module", params=["logic", "cross-encoder"])
def before(request, tiny_judge, tiny_base, cloze, data):
    if request.param == "logic":
        return request.param, tiny_judge
    base = tiny_base("deberta")
    return request.param, storyend.train("cross-encoder", cloze, out=data / "undiagnosed", base=base, **QUICK).folder


def test_fine_tuning_adds_a_diagnosis_that_names_the_kind_and_the_sentence(before, items, tmp_path):
    architecture, folder = before
    story = Story(tuple(SENTENCES), candidates=(SOUND, FAULTY, *WRONG))
    assert load_trainable(folder).model.diagnose([story]) is None
    assert not isinstance(load_trainable(folder).scorer, Diagnoser)

    settings = QUICK | {"epochs": 80, "learning_rate": 0.02, "validate_every": 80, "save_every": 100, "batch_size": 6}
    if architecture == "logic":
        settings |= {"shorten_stories": 0, "average": 0}
    else:  # at the higher rate, the tiny transformer converges on some CPUs and not on others
        settings |= {"epochs": 120, "learning_rate": 0.01, "validate_every": 120, "save_every": 120}
    storyend.train(architecture, items, validation=items, from_=folder, out=tmp_path, diagnosis=True, **settings)
    model = load_trainable(tmp_path).model
    [diagnoses], [scores] = model.diagnose([story]), model.score([story])
    sound, faulty, copied, contradicting, _ = diagnoses
    likeliest = [max(each.faults, key=each.faults.get) for each in diagnoses[1:]]
    assert likeliest == ["language", "repeats", "contradicts", "nonsense"]
    assert (copied.sentence, contradicting.sentence) == (1, 2)
    assert sum(sound.faults.values()) < 0.5 < faulty.fit
    assert list(np.argsort([each.fit for each in diagnoses])) == list(np.argsort(scores))

    long = Story(("It rained.",) * 70, candidates=("No.",))
    short = Story(("It rained.",), candidates=("No.",))
    [[in_long], [in_short]] = model.diagnose([long, short])
    assert (70 - SCANNED < in_long.sentence <= 70, in_short.sentence) == (True, 1)


def test_a_sentence_that_the_story_lacks_is_refused(tiny_judge, tmp_path):
    row = {"story": SENTENCES, "ending1": SOUND, "ending2": "No.", "label": 1, "sentence": 7}
    file = toys.write_jsonl(tmp_path / "items.jsonl", [row, row])
    with pytest.raises(StoryEndError, match='has 6 sentences, and its column sentence says "7"'):
        storyend.train("logic", file, from_=tiny_judge, out=tmp_path / "out", diagnosis=True)


def test_each_token_is_placed_in_its_sentence():
    story = Story(("Ab.", "Cd ef."))
    assert _places(story, [-1, 1, 2, 5, 9, -1]) == [SCANNED, *[SCANNED - 2] * 2, *[SCANNED - 1] * 2, SCANNED]


def test_platt_scaling_recovers_the_true_line():
    rng = np.random.default_rng(0)
    # For unit normals about 4 and 2, the log-odds of the first is 2 x - 6.
    outcomes = [([rng.normal(4), *rng.normal(2, size=2)], 0) for _ in range(4000)]
    assert best_line(outcomes) == pytest.approx((2, -6), rel=0.06)
