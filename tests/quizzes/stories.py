"""Three finished stories, with what a chat model might make of their endings."""

import re

from tests.stand_in import prompt_of

STORIES = [
    {"id": "goat", "story": "Ines had one goat. She left the gate open.", "ending": "The goat ran into the bakery."},
    {"id": "kite", "story": "Omar built a red kite. The wind rose.", "ending": "His red kite flew over the roofs."},
    {"id": "soup", "story": "Lena was ill. Then Piet made her soup.", "ending": "Lena thanked Piet for the soup."},
]
REWRITES = {
    "The goat ran into the bakery.": ["The goats ran into the bakery.", "The cow ran into the bakery."],
    "His red kite flew over the roofs.": ["His red plane flew over the roofs.", "His grey kite flew over the roofs."],
    "Lena thanked Piet for the soup.": ["Piet thanked Lena for the soup.", "Lena thanked Piet for the toast."],
}


def rewriter(body):
    """A stand-in's script: an ending's first rewrite when greedy, and its second as a sample."""
    key = re.search(r"<ending>(.*)</ending>", prompt_of(body))[1]
    return REWRITES[key][bool(body["temperature"])]


def rewriter_and_judge(body):
    prompt = prompt_of(body)
    if "Reply with the number" not in prompt:
        return rewriter(body)
    return "90" if any(key in prompt for key in REWRITES) else "20"


def knowing(story, ending):
    """A judge that knows the right endings."""
    return 5.0 if ending in REWRITES else 0.0
