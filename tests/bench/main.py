"""Runs scenes of the benchmark, in the guest.

    main.py NAME...           runs those scenes, which must be of one topic
    main.py --plan [NAME...]  prints the guest's flag and scenes for each boot

A topic is a file in scenes/. It has SCENES, a list of functions; HALF,
"reader" or "host"; and perhaps GUEST_FLAG, one word to pass to the lab's
`guest`. A name is a half, a topic or a scene.
"""

import importlib
import os
import sys
from pathlib import Path

import stage


def topics():
    files = sorted((Path(__file__).parent / "scenes").glob("*.py"))
    return {file.stem: importlib.import_module(f"scenes.{file.stem}")
            for file in files}


def plan(names):
    unknown = set(names)
    for name, topic in topics().items():
        chosen = []
        for scene in topic.SCENES:
            own_names = {topic.HALF, name, scene.__name__}
            unknown -= own_names
            if not names or own_names.intersection(names):
                chosen.append(scene.__name__)
        if chosen:
            print(getattr(topic, "GUEST_FLAG", ""), *chosen, sep=",")
    if unknown:
        sys.exit(f"bench: no half, topic or scene is called {min(unknown)}")


def run(names):
    scenes = {scene.__name__: scene
              for topic in topics().values() for scene in topic.SCENES}
    print(f"\nLinux {os.uname().release}, emulated. "
          "Milliseconds of CPU, and their ratios.")
    stage.shell("add_device rxe0 192.0.2.{1..5}/24")
    for name in names:
        scenes[name]()
        stage.release_all()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--plan"]:
        plan(sys.argv[2:])
    else:
        run(sys.argv[1:])
