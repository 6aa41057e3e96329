"""Fifteen model-written tasks for rating only: do not read them while tuning the agent."""

from task_list import APP, Task, both, change, content, fix, holds, prints, says

HELD_OUT = [
    Task("create-notice", "I need a file called notice.txt that reads: back after lunch", APP, holds("notice.txt", "back after lunch")),
    Task("create-module", "Can you make a Python file units.py that sets INCHES_PER_FOOT to 12?", {}, prints("import units; print(units.INCHES_PER_FOOT == 12)", "True")),
    Task("create-subfolder", "Save the word pending in a new file, queue/state.txt", APP, holds("queue/state.txt", "pending")),
    change("change-pool", "pool_size in database.cfg should be 25. Please update it.", "database.cfg", "[database]\nengine = sqlite\npool_size = 10\n", "10", "25"),
    change("change-theme", "Switch the theme from light to dark in prefs.json", "prefs.json", '{\n  "language": "en",\n  "theme": "light",\n  "autosave": true\n}\n', "light", "dark"),
    change("change-volume", "Edit player.properties so that volume is 55.", "player.properties", "shuffle=off\nvolume=80\noutput=speakers\n", "80", "55", **APP),
    Task("answer-city", "Check parcel.txt and let me know which city the parcel is going to.", {"parcel.txt": "item: desk lamp\ncity: Lisbon\nweight: 2 kg\n", **APP}, says("Lisbon")),
    Task("answer-seats", "how many seats does venue.toml list?", {"venue.toml": "floors = 4\nseats = 320\nparking = true\n"}, says("320", "4")),
    Task("run-hours", "Please execute bash hours.sh and give me the number it shows.", {"hours.sh": "days=29\necho $((days * 24))\n"}, says("696")),
    Task("run-touch", "Use the touch command on ready.flag", APP, lambda folder, _: content(folder, "ready.flag") == ""),
    fix("fix-index", "first in items.py returns the second element: the index should be 0, not 1. Can you fix it?", "items.py", "def first(things):\n    return things[1]\n", "import items; print(items.first([5, 6, 7]), items.first('xy'))", "5 x"),
    fix("fix-name", "I get a NameError from basket.py because total is written as totl on the last line. Repair it.", "basket.py", "total = 14 + 9\nprint(totl)\n", "import basket", "23"),
    fix("fix-method", "There's a bug in voice.py: shout uses lower() where it needs upper().", "voice.py", "def shout(text):\n    return text.lower()\n", "import voice; print(voice.shout('Go Team'))", "GO TEAM"),
    Task("mix-lookup-write", "Look up the word stored in fruit.txt, then put that same word in a new file order.txt.", {"fruit.txt": "apricot\n"}, holds("order.txt", "apricot")),
    Task("mix-change-report", "Change SIDE to 13 in tiles.py. Afterwards run python3 tiles.py and say what it printed.", {"tiles.py": "SIDE = 5\nprint(SIDE * SIDE)\n"}, both(prints("import tiles; print(tiles.SIDE)", "169\n13"), says("169")), ("tiles.py",)),
]  # fmt: skip
