"""Count how many secrets are masked whole, and how many harmless lines are changed.

python -m benchmarks.secrets

The lines are model-written, and every secret in them is made up. ⟦ ⟧ mark a secret, and ⏎ a line
break. «32» stands for so many random characters (x: hexadecimal, d: digits, A: capitals), so that
the files hold nothing that a git host would take for a key.
"""

import random
import re
import string
from pathlib import Path

from wiki_build.text.secrets import masked

FOLDER = Path(__file__).with_name("model-written-secrets")
SETS = ("first", "second", "third", "fourth")
ALPHABETS = {
    "": string.ascii_letters + string.digits,
    "x": "0123456789abcdef",
    "d": string.digits,
    "A": string.ascii_uppercase + "234567",
}
MARKED = re.compile("⟦(.*?)⟧", re.DOTALL)


def cases(name):
    chance = random.Random(name)

    def filled(gap):
        return "".join(chance.choices(ALPHABETS[gap[1]], k=int(gap[2])))

    lines = (FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [re.sub(r"«([xdA]?)(\d+)»", filled, line).replace("⏎", "\n") for line in lines]


def plain(case):
    return MARKED.sub(r"\1", case)


def leaks(case):
    """Whether any three characters in a row of a secret are left."""
    result, around = masked(plain(case))[0], MARKED.sub("‹masked›", case)
    parts = {s[at : at + 3] for s in MARKED.findall(case) for at in range(len(s) - 2)}
    return any(result.count(part) > around.count(part) for part in parts)


def main():
    for name in SETS:
        secret, harmless = cases(f"{name}-secret"), cases(f"{name}-harmless")
        missed = [case for case in secret if leaks(case)]
        wrong = [case for case in harmless if masked(case)[0] != case]
        print(
            f"{name}: {len(secret) - len(missed)} of {len(secret)} masked, "
            f"{len(wrong)} of {len(harmless)} wrongly"
        )
        for case in missed + wrong:
            print(f"  {case!r} -> {masked(plain(case))[0]!r}")


if __name__ == "__main__":
    main()
