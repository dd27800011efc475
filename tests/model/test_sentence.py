import pickle

from dashboard.model.sentence import Mention, parts_of, say
from dashboard.model.words import listed

A, B = Mention("Job/x/a", "x/a"), Mention("Job/y/b", "y/b")


def mentions(text):
    return [part for part in parts_of(text) if isinstance(part, Mention)]


def test_a_sentence_reads_as_plain_text_and_keeps_what_it_names():
    sentence = "It waits for " + listed([A, B]) + "."
    assert sentence == "It waits for x/a and y/b."
    assert mentions(sentence) == [A, B]


def test_a_sentence_crosses_a_process_whole():
    copy = pickle.loads(pickle.dumps(say("Behind ", A, ".")))
    assert (copy, mentions(copy)) == ("Behind x/a.", [A])
