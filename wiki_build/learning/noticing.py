"""What is kept of a question without anyone asking for that."""

from wiki_build.answering.edition import Edition
from wiki_build.answering.results import Answer, Question
from wiki_build.learning.access import Access


def notice(access: Access, edition: Edition, question: Question, answer: Answer) -> Answer:
    return answer
