"""What masking hides in some stores, for a person to judge: python tests/bench/false_alarms.py HOME...

It prints each distinct value that the rules find, in the clear, with its rule and what stands before it. Run it only
on stores that hold no real secret.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from _core.base.secrets import spans
from _core.model.scope import Scope
from _core.sessions.discovery import Discovery
from _core.sessions.masking import known_values
from _core.sessions.reading import Reading


def main():
    sessions = events = characters = 0
    found, masks = {}, 0
    for home in sys.argv[1:]:
        for session in Discovery(Scope(homes=(home,))).sessions.values():
            texts = [event.text for event in Reading(session) if event.text]
            known = known_values(session, texts)
            sessions, events, characters = sessions + 1, events + len(texts), characters + sum(map(len, texts))
            for text in texts:
                for span in spans(text, known):
                    masks += 1
                    place = found.setdefault(text[span.start : span.end], [0, span.what, text[: span.start][-50:]])
                    place[0] += 1
    for value, (number, what, before) in found.items():
        print(f"{number}\t{what}\t{before!r}\t{value[:80]!r}")
    print(f"{sessions} sessions, {events} events, {characters} characters: {masks} masks of {len(found)} values")


if __name__ == "__main__":
    main()
