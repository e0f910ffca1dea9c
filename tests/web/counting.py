"""A plugin for the server. `counted:MODEL` is that writer, and prints each story when it has written its ending.

`stuck:` prints its first story, and never ends it.
"""

import threading

from storyend.sources.base import Loaded, without_prefix
from storyend.sources.table import SOURCES, load


class Counted:
    def __init__(self, proposer):
        self.proposer = proposer
        self.supports = proposer.supports

    def propose(self, stories, request):
        endings = self.proposer.propose(stories, request)
        print(*stories, sep="\n", flush=True)
        return endings


def from_counted(name, options):
    loaded = load(without_prefix(name), options)
    return Loaded(name, proposer=Counted(loaded.proposer), concurrency=loaded.concurrency)


def stuck(story):
    print(story, flush=True)
    threading.Event().wait()


SOURCES["counted"] = from_counted
SOURCES["stuck"] = lambda name, options: load(stuck, options)
