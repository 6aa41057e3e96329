"""Fifteen model-written tasks for rating only: do not read them while tuning the agent."""

from task_list import Task, both, change, fix, holds, prints, says

SHED = {"shed.py": "print('shed')\n"}

HELD_OUT = [
    Task("create-reminder", "I need a file called watering.txt with the text soak the ferns", SHED, holds("watering.txt", "soak the ferns")),
    Task("create-dome", "Can you create dome.py, a Python script that prints Clear skies", {}, prints("import runpy; runpy.run_path('dome.py', run_name='__main__')", "Clear skies")),
    Task("create-starter", "Add a new file pantry/starter.md containing just the word: bubbly", {"whisk.py": "print('whisk')\n"}, holds("pantry/starter.md", "bubbly")),
    change("change-cadence", "In trainer.toml, the cadence should be 95. Please update it.", "trainer.toml", "[workout]\nminutes = 40\ncadence = 82\n", "82", "95"),
    change("change-mulch", "Switch MULCH from straw to bark in beds.py.", "beds.py", "ROWS = 6\nMULCH = 'straw'\nRAISED = True\n", "straw", "bark", **SHED),
    change("change-aperture", "Update telescope.json so that the aperture is 254", "telescope.json", '{\n  "mount": "dobsonian",\n  "aperture": 203,\n  "tracking": false\n}\n', "203", "254"),
    Task("answer-flour", "Which flour does loaf.md call for?", {"loaf.md": "shape: round\nflour: spelt\nrest: overnight\n", "scale.py": "print('scale')\n"}, says("spelt")),
    Task("answer-spokes", "Look in wheel.cfg and tell me the number of spokes.", {"wheel.cfg": "width = 19\nspokes = 36\ntubeless = yes\n"}, says("36", "19")),
    Task("run-orbit", "What does orbit.py print when you run it with python3?", {"orbit.py": "print(pow(7, 3) * 2 + 1)\n"}, says("687")),
    Task("run-remove", "Please remove seedlings.bak, I don't need it any more.", {"seedlings.bak": "leek\nchard\n", **SHED}, lambda folder, _: not (folder / "seedlings.bak").exists(), ("seedlings.bak",)),
    fix("fix-speed", "speed in ride.py multiplies km by hours, but it should divide. Can you fix that?", "ride.py", "def speed(km, hours):\n    return km * hours\n", "import ride; print(float(ride.speed(45, 2)), float(ride.speed(60, 3)))", "22.5 20.0"),
    fix("fix-variable", "There is a typo in dough.py: the last line says yeats instead of yeast. Correct it.", "dough.py", "yeast = 12\nprint(yeats)\n", "import runpy; runpy.run_path('dough.py', run_name='__main__')", "12"),
    fix("fix-longest", "Fix longest in exposures.py: it calls min where it should call max.", "exposures.py", "def longest(seconds):\n    return min(seconds)\n", "import exposures; print(exposures.longest([15, 120, 60]), exposures.longest([8, 2]))", "120 8"),
    Task("mix-target", "See what is in sighting.txt, then save the same text to a new file logbook.txt.", {"sighting.txt": "NGC 6826\n"}, holds("logbook.txt", "NGC 6826")),
    Task("mix-trays", "Change TRAYS to 7 in muffins.py and run it with python3. What number does it print?", {"muffins.py": "TRAYS = 2\nprint(TRAYS * 12)\n"}, both(holds("muffins.py", "TRAYS = 7\nprint(TRAYS * 12)"), says("84")), ("muffins.py",)),
]  # fmt: skip
