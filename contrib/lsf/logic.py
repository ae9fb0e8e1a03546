"""Conditions that are joined by && and ||, as in -w and select[...]."""
import re

from . import Refusal

# It holds if all conditions of any one alternative do.
Alternatives = list[list[str]]

MOST_ALTERNATIVES = 64
DEEPEST = 20

# A condition may end in parentheses of its own, as done(12) does.
TOKEN = re.compile(r"""&&|\|\||[()]|((?:"[^"]*"|'[^']*'|[^&|()"'])+(?:\([^()]*\))?)|\S""")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        tokens = re.finditer(TOKEN, re.sub(r"(^|[&|(])\s+", r"\1", text))
        self.rest = [token for token in tokens if token[0].strip()][::-1]

    def refusal(self) -> Refusal:
        return Refusal(f"cannot read '{self.text}': join its conditions with && and ||")

    def take(self, word: str) -> bool:
        return bool(self.rest and self.rest[-1][0] == word and self.rest.pop())

    def any_of(self, depth: int) -> Alternatives:
        alternatives = self.all_of(depth)
        while self.take("||"):
            alternatives += self.all_of(depth)
        return alternatives

    def all_of(self, depth: int) -> Alternatives:
        alternatives = self.term(depth)
        while self.take("&&"):
            more = self.term(depth)
            if len(alternatives) * len(more) > MOST_ALTERNATIVES:
                raise Refusal(f"'{self.text}' has more than {MOST_ALTERNATIVES} alternatives")
            if len(more) == 1:  # in place, since a workflow may wait for thousands of jobs
                for conditions in alternatives:
                    conditions += more[0]
            else:
                alternatives = [first + second for first in alternatives for second in more]
        return alternatives

    def term(self, depth: int) -> Alternatives:
        if depth < DEEPEST and self.take("("):
            inner = self.any_of(depth + 1)
            if self.take(")"):
                return inner
        elif self.rest and self.rest[-1][1]:
            return [[self.rest.pop()[0].strip()]]
        raise self.refusal()


def alternatives(text: str) -> Alternatives:
    parser = _Parser(text)
    found = parser.any_of(0)
    if parser.rest:
        raise parser.refusal()
    return found
