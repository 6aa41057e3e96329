"""What `grep` shows of a long line, and what it says of files that it cannot search."""

import pytest
from harness import DONE, act

FILLER = '"identifier":"é日本",' * 300


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_long_line_is_shown_where_it_matches(agent, encoding):
    agent.put("a.json", f'{{{FILLER}"identifier":90210,"Zip":"f(x",{FILLER}}}\n'.encode(encoding))
    patterns = [r"\d{5}", r'"identifier":\d+', "Zip|something_absent", "[A-Z]ip", "f(x", ".*Zip", r"^\{.+[a-zA-Z]*Zip"]
    run = agent.run(*(act("grep", pattern=pattern) for pattern in patterns), DONE)
    for step, pattern in enumerate(patterns):
        assert '90210,"Zip":"f(x"' in run.observation(step) and len(run.observation(step)) < 520, pattern


def test_hidden_keys_in_a_long_line_do_not_move_the_part_that_is_shown(agent):
    key = agent.env["GROQ_API_KEY"] = "gsk_" + "k" * 60
    agent.put("a.js", f"{key};" * 40 + f"90210;{key};{FILLER}")
    shown = agent.run(act("grep", pattern=r"\d{5};"), DONE).observation(0)
    assert "90210;[hidden-key-" in shown and "kkk" not in shown
