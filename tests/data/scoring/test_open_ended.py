import gzip
import json
import random
from itertools import combinations, product
from statistics import fmean

import pytest

from vqla_data import VqlaError, build_dataset
from vqla_data.schema import QAPair
from vqla_data.scoring import vqa, wups
from vqla_data.scoring.external import score_file
from vqla_data.scoring.metrics import summarise


def pair(answer, answers=None, type="CW"):
    return QAPair(id="", type=type, video="v", frame=0, split="test", question="?", answer=answer, answers=answers)


@pytest.mark.parametrize(
    ("written", "normal"),
    [("The Dog.", "dog"), ("two", "2"), ("None", "0"), ("1,000", "1000"), ("3.5", "3.5"), ("t-shirt", "t shirt"),
     ("red, white", "red white"), ("dont know!", "don't know"), ("10:30", "10:30"), ("A", "a"), ("its", "its")],
)  # fmt: skip
def test_answers_are_normalised(written, normal):
    assert vqa.normalise(written) == normal


@pytest.mark.parametrize(("matches", "score"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1), (10, 1)])
def test_soft_accuracy_by_the_number_of_annotators(matches, score):
    answers = ["2"] * matches + ["5"] * (10 - matches)
    assert fmean(min(1, nine.count("2") / 3) for nine in combinations(answers, 9)) == pytest.approx(score)
    found = vqa.values(pair("5", vqa.soft_scores(answers)), "Two.")
    assert found == {"vqa_accuracy": score, "accuracy": 0}


def test_soft_scores_agree_with_the_authors_labels(real_data):
    entries = json.loads(
        gzip.decompress((real_data / "vqacl/vqacl_partition/karpathy_test_q_color.json.gz").read_bytes())
    )
    agree = [
        vqa.values(pair("", vqa.soft_scores([a["answer"] for a in entry["answers"]])), answer)["vqa_accuracy"] == score
        for entry in entries
        for answer, score in entry["label"].items()
    ]
    assert fmean(agree) > 0.99  # the rest are spellings that normalising joins


@pytest.fixture(scope="module")
def language(real_data):
    import nltk

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(real_data / "nltk_data")])
        yield wups.language()


@pytest.mark.parametrize(
    ("first", "second", "similarity"),
    [("dog", "eat", 0), ("eat", "dog", 0.1538), ("dog", "cat", 0.8571), ("two", "three", 0.875), ("qq", "qq", 1),
     ("qq", "dog", 0)],
)  # fmt: skip
def test_word_similarity(language, first, second, similarity):
    assert wups.word_similarity(first, second) == pytest.approx(similarity, abs=5e-5)


def test_word_similarity_is_nltks(language):
    draw, wordnet = random.Random(0), language.wordnet
    words = [word for part in "nvar" for word in draw.sample(sorted(wordnet.all_lemma_names(part)), 20)]
    for first, second in product([*words, "person", "adult", "eat", "ate", "feed", "entity"], repeat=2):
        one, other = wordnet.synsets(first)[0], wordnet.synsets(second)[0]
        expected = 1 if first == second else one.wup_similarity(other, simulate_root=one.pos() == "v") or 0
        assert wups.word_similarity(first, second) == pytest.approx(expected), (first, second)


def test_a_wrong_count_earns_only_the_paper_score(language):
    assert wups.values(pair("two", type="DC"), "three") == {
        "wups": 0,
        "wups_strict": 0,
        "accuracy": 0,
        "paper_wups": 0.875,
    }


def test_lemmas_stop_words_thresholds_and_second_references(language):
    assert wups.values(pair("a dog"), "The dogs")["wups"] == 1
    assert wups.values(pair("dog"), "cat")["wups_strict"] == pytest.approx(0.08571, abs=1e-5)
    assert wups.values(pair("dog", {"dog": 1, "cat": 1}), "cat")["wups"] == 1
    assert wups.values(pair("dog"), "")["wups"] == 0


def test_missing_wordnet_names_the_download(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    monkeypatch.setattr("nltk.PerceptronTagger", lambda: None)
    with pytest.raises(VqlaError, match=r"nltk\.downloader wordnet"):
        wups.language.__wrapped__()


def test_hga_scores_its_published_wups(language, real_data, workspace):
    folder = real_data / "vqacl/nextoe"
    assert set((folder / "stopwords.txt").read_text(encoding="utf-8").split()) == wups.STOP_WORDS
    scored = score_file(build_dataset("nextqa", folder / "val.csv"), folder / "HGA-same-att-qns23ans7-val.json", "val")

    def of(start, key="wups"):
        return round(summarise([one for one in scored.marks if one.pair.type.startswith(start)])[key], 2)

    assert [of(start) for start in ("C", "T", "D", "")] == [14.76, 14.90, 46.60, 21.48]
    assert (of("DC"), of("DC", "paper_wups")) == (38.02, 91.80)
