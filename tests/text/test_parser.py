import numpy as np
import pytest

import storyend
from storyend.records import Tree
from storyend.text.graphs import kept_heads
from storyend.text.parser import load_parser
from storyend.text.vectors import read_vectors
from tests import toys


def test_a_sentence_gets_universal_dependencies():
    (tree,) = load_parser("parser").parse(["The loaf wasn't black."])
    assert tree.words == ("The", "loaf", "was", "n't", "black", ".")
    assert tree.relations == ("det", "nsubj", "cop", "advmod", "root", "punct")
    assert tree.heads == (1, 4, 4, 4, 4, 4)


def test_a_given_sentence_has_one_root_whatever_it_holds():
    for tree in load_parser("parser").parse(["It rained. We left. They stayed.", "!!!", "ok " * 300]):
        assert sum(head == index for index, head in enumerate(tree.heads)) == 1


def test_new_words_are_not_remembered():
    parser = load_parser("parser")
    parser.parse(["Warm up."])
    before = len(parser._nlp.vocab.strings)
    parser.parse([f"Zorblax{k} flew home." for k in range(50)])
    assert len(parser._nlp.vocab.strings) == before


def test_relations_are_dropped_by_type_and_alias():
    tree = Tree(("a", "b", "c", "d"), ("X",) * 4, (1, 1, 1, 2), ("nsubj", "root", "obj", "acl:relcl"))
    assert kept_heads(tree, ["dobj", "acl"]) == (1, 1, 2, 3)


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_vectors_come_from_glove_and_word2vec_files(tmp_path, header):
    (tmp_path / "v.txt").write_text(header + "cat 1 2\nbo 3 4\nowl 5 6\n")
    found = read_vectors(str(tmp_path / "v.txt"), ["cat", "Bo", "zebra"], width=2, spare=1)
    assert {word: np.asarray(vector).tolist() for word, vector in found.items()} == {
        "cat": [1, 2],
        "Bo": [3, 4],
        "owl": [5, 6],
    }
    with pytest.raises(storyend.StoryEndError, match="2 numbers"):
        read_vectors(str(tmp_path / "v.txt"), ["cat"], width=3)


@toys.needs_data
def test_the_bundled_parser_reaches_its_las():
    report = storyend.evaluate(toys.DATA / "treebank" / "en_ewt-ud-test.conllu.xz")
    assert report.systems[0].metrics["las"].value >= 78
