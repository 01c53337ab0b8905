import itertools

import numpy as np
import pytest
from one_operator import check, folded
from samples import check_declines, check_disputed, check_values


def words(*texts):
    return np.array(texts, object)


def test_concat():
    check("StringConcat", [words(["a"], [""]), words("é", "", "bc")], opset=20, dynamic=(0, 1))


@pytest.mark.parametrize("limit", [{}, {"maxsplit": 0}, {"maxsplit": 1}])
def test_split(limit):
    check("StringSplit", [words(["a--b", "--"], ["x---", "é"])], opset=20, outputs=2, delimiter="--", **limit)
    check("StringSplit", [words("  a  b c ", "", "   ", "d")], opset=20, outputs=2, **limit)


def test_split_corners():
    check("StringSplit", [words()], opset=20, outputs=2)
    check_disputed("StringSplit", [words("a\tb")], [words(["a", "b"]), np.int64([2])], opset=20, outputs=2)
    check_disputed("StringSplit", [words("")], [words([""]), np.int64([1])], opset=20, outputs=2, delimiter=",")


def test_normalizer():
    for action, sensitive in itertools.product(["NONE", "LOWER", "UPPER"], [0, 1]):
        attributes = {"case_change_action": action, "is_case_sensitive": sensitive, "stopwords": ["The", "a"]}
        check("StringNormalizer", [words(["the", "Az@[`{", "a", ""])], opset=10, locale="C", **attributes)
    check("StringNormalizer", [words("é")], opset=10, locale="C", stopwords=["é"], is_case_sensitive=1)
    check_declines("StringNormalizer", [words("é")], opset=10, case_change_action="UPPER")
    check_declines("StringNormalizer", [words("I")], opset=10, case_change_action="LOWER", locale="tr_TR")


SUBJECTS = words("", "a", "ab", "aab", "a\n", "é", "a b", "A_1", "a.b", "a\r", "]", "-", "٣")


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        "a|ab",
        ".",
        "a.",
        "a$\n?",
        r"\w+",
        r"\d",
        r"a\s\S?",
        "(?:a{1,2}?b)*",
        "[^a]",
        r"[\]a-c.-]+",
        r"a\b.*",
        "(a*)*b",
    ],
)
def test_regex(pattern):
    check("RegexFullMatch", [SUBJECTS], opset=20, pattern=pattern, dynamic=())


@pytest.mark.parametrize(
    "pattern", ["a{,2}", "a++", r"(a)\1", "(?=a)a", r"\v", "[[:alpha:]]", "(*ACCEPT)", "(", "[a", "\\"]
)
def test_regex_syntax_that_differs_declines(pattern):
    check_declines("RegexFullMatch", [SUBJECTS], opset=20, pattern=pattern)


def test_regex_subjects_that_decline():
    check_declines("RegexFullMatch", [words("\v")], opset=20, pattern=r"\s")
    check_declines("RegexFullMatch", [words("a" * 60 + "!b")], opset=20, pattern="(a|aa)*b")


NGRAMS = {
    "opset": 9,
    "pool_int64s": [0, 1, 2, 0, 1, 1, 1, 2, 0, 0, 1, 2, 1, 1, 1],
    "ngram_counts": [0, 3, 9],
    "ngram_indexes": [*range(8)],
    "min_gram_length": 1,
    "max_gram_length": 3,
    "max_skip_count": 0,
    "mode": "TF",
}


def test_ngrams():
    tokens = np.random.default_rng(0).integers(0, 4, [3, 30])
    for mode, shortest, skips in [("TF", 1, 0), ("TF", 2, 3), ("IDF", 1, 1), ("TFIDF", 3, 99), ("TFIDF", 1, 2)]:
        changes = {"mode": mode, "min_gram_length": shortest, "max_skip_count": skips, "weights": np.arange(8) / 3}
        check("TfIdfVectorizer", [tokens], **NGRAMS | changes)
    check("TfIdfVectorizer", [np.int32([])], **NGRAMS)
    texts = NGRAMS | {"pool_int64s": None, "pool_strings": [*map(str, NGRAMS["pool_int64s"])]}
    check("TfIdfVectorizer", [words(*map(str, tokens[0]))], **texts | {"ngram_indexes": [9, *range(7)]})
    shuffled = NGRAMS | {"mode": "IDF", "ngram_indexes": [1, 0, *range(2, 8)], "weights": np.arange(1.0, 9)}
    assert folded("TfIdfVectorizer", [np.int64([0])], **shuffled) is None
    check_values("TfIdfVectorizer", [np.int64([0])], [np.eye(8, dtype=np.float32)[1]], ["--fold-all"], **shuffled)
    for changes in [
        {"ngram_counts": [0, 4]},
        {"ngram_counts": [0, 99]},
        {"ngram_indexes": [0]},
        {"min_gram_length": 0},
    ]:
        check_declines("TfIdfVectorizer", [tokens], **NGRAMS | changes)
