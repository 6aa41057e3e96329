"""Worked examples for a tiny model."""

OK = "\n[Exit status 0]"
# Worked tasks, sent as chat turns: the plan, the task, then each action's arguments and its result. What follows an
# empty result is not shown. The last tasks weigh most, so rate any change of order with tests/bench/tasks.py.
EXAMPLES: list[tuple[str, str, list[tuple[str, ...]]]] = [
    ("change", "Set mode to fast in job.sh, then run it.", [
        ("grep", "mode", "job.sh", "job.sh:2: mode=slow"),
        ("replace", "job.sh", "mode=slow", "mode=fast", "Changed job.sh."),
        ("shell", "bash job.sh", f"fast job{OK}"),
        ("final", "The output is: fast job", "")]),
    ("read", "Which city is named in team.txt?", [
        ("read", "team.txt", "team: Otters\ncity: Oulu\n"),
        ("final", "The city is Oulu.", "")]),
    ("fix", "half in half.py multiplies where it should divide. Fix it.", [
        ("read", "half.py", "def half(n):\n    return n * 2\n"),
        ("replace", "half.py", "return n * 2", "return n / 2", "Changed half.py."),
        ("final", "Changed half.py.", "")]),
    ("create", "Make x.txt with red and y.txt with green.", [
        ("write", "x.txt", "red", "Created x.txt."),
        ("write", "y.txt", "green", "")]),
    ("delete", "Remove cache.tmp", [
        ("shell", "rm cache.tmp", OK[1:]),
        ("final", "Done.", "")]),
    ("fix", "Correct the spelling of return in one.py.", [
        ("read", "one.py", "def one():\n    x = 1\n    retrun x\n"),
        ("replace", "one.py", "retrun x", "return x", "")]),
    ("fix", "wall.py fails, since width is misspelled as widht.", [
        ("read", "wall.py", "width = 3\narea = widht * 2\n"),
        ("replace", "wall.py", "area = widht * 2", "area = width * 2", "")]),
    ("change", "In site.json, change the title to Home.", [
        ("grep", "title", "site.json", 'site.json:3:   "title": "Start",'),
        ("replace", "site.json", '"title": "Start",', '"title": "Home",', "Changed site.json."),
        ("final", "Changed site.json.", "")]),
    ("create", "Store the words go north in a file named WAY.", [
        ("write", "WAY", "go north", "")]),
    ("run", "Execute count.py and tell me what it prints.", [
        ("shell", "python3 count.py", f"3 of 8192{OK}"),
        ("final", "The output is: 3 of 8192", "")]),
    ("change", "In loop.py set COUNT to 4 and run it. What does it print?", [
        ("grep", "COUNT", "loop.py", ""),  # this task teaches only its start, and what follows the edit's result
        ("replace", "loop.py", "COUNT = 1", "COUNT = 4", "Changed loop.py."),
        ("shell", "python3 loop.py", "")]),
    ("create", "I want a neg.py with a function neg(x) that returns -x.", [
        ("write", "neg.py", "def neg(x):\n    return -x", "Created neg.py."),
        ("final", "Created neg.py.", "")]),
    ("fix", "Bug in trim.py: clean must use strip, not split.", [
        ("read", "trim.py", "def clean(line):\n    return line.split()\n"),
        ("replace", "trim.py", "return line.split()", "return line.strip()", "")]),
    ("create", "Create conf.py that sets RATE to 5.", [
        ("write", "conf.py", "RATE = 5", "Created conf.py."),
        ("final", "Created conf.py.", "")]),
    ("rename", "Rename a.log to b.log.", [("shell", "mv a.log b.log", "")]),
    ("change", "Use 2em instead of 1em for the padding in box.css.", [
        ("grep", "padding", "box.css", "box.css:5:   padding: 1em;"),
        ("replace", "box.css", "padding: 1em;", "padding: 2em;", "Changed box.css."),
        ("final", "Changed box.css.", "")]),
    ("create", "Write a script bye.py that prints See you, then run it and tell me the output.", [
        ("write", "bye.py", "print('See you')", "Created bye.py."),
        ("shell", "python3 bye.py", f"See you{OK}"),
        ("final", "The output is: See you", "")]),
    ("read", "Take the number from id.txt and put it in a new file copy.txt.", [
        ("read", "id.txt", "id: 5512\n"),
        ("write", "copy.txt", "5512", "")]),
    ("mkdir", "Make a folder named logs.", [("shell", "mkdir logs", "")]),
    ("change", "Raise the size in app.py to 64.", [
        ("grep", "size", "app.py", "app.py:7: size = 16"),
        ("replace", "app.py", "size = 16", "size = 64", "Changed app.py."),
        ("final", "Changed app.py.", "")]),
    ("create", "Make a file notes.txt with the text: buy milk", [
        ("write", "notes.txt", "buy milk", "Created notes.txt."),
        ("final", "Created notes.txt.", "")]),
    ("run", "Use the gzip command on big.dat", [("shell", "gzip big.dat", "")]),
    ("read", "What is DEPTH set to in tree.py?", [
        ("read", "tree.py", "WIDTH = 2\nDEPTH = 9\n"),
        ("final", "DEPTH is 9.", "")]),
    ("change", "Edit mail.conf so that the sender is noreply.", [("grep", "sender", "mail.conf", "")]),
    ("run", "What does bash clock.sh output?", [
        ("shell", "bash clock.sh", f"half past two{OK}"),
        ("final", "The output is: half past two", "")]),
    ("fix", "In seq.py, last takes row[0] instead of row[-1]. Please mend it.", [
        ("read", "seq.py", "def last(row):\n    return row[0]\n"),
        ("replace", "seq.py", "return row[0]", "return row[-1]", "")]),
]  # fmt: skip
