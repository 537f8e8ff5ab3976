"""The glossary's terms, by topic."""

from cutline.present.terms import basics, classes, deciding, evidence, probabilities

TOPICS = {topic.TITLE: topic.TERMS for topic in (basics, classes, probabilities, deciding, evidence)}
TERMS = {term.name: term for terms in TOPICS.values() for term in terms}
