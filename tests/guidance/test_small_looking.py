"""What `read` and `grep` give a small model. The replies are scripted."""

import pytest
from harness import DONE, act

SHOP = "import os\n\n\n" + "".join(f"def zone{n}():\n    return {n}  # {'far ' * 30}\n\n\n" for n in range(60))


def results(agent, *actions, guidance="small", trust=1):
    run = agent.run(*actions, DONE, task="What is there?", trust=trust, args=["--guidance", guidance])
    return [run.observation(index) for index in range(len(actions))]


def test_a_long_source_file_gives_its_outline_and_then_a_page(agent):
    agent.put("shop.py", SHOP)
    outline, page, top = results(
        agent, *(act("read", path="shop.py", **at) for at in ({}, {"start": 164}, {"start": 1}))
    )
    assert "\n164: def zone40()\n" in outline and "return" not in outline
    assert page.startswith("def zone40():\n") and "For more, read with start=" in page and len(page) <= 2500
    assert top.startswith("import os\n")


def test_an_outline_that_does_not_fit_says_so(agent):
    agent.put("shop.py", "".join(f"def zone{n}():\n    pass\n" for n in range(900)))
    (outline,) = results(agent, act("read", path="shop.py"))
    assert "Use grep" in outline and len(outline) < 2700


@pytest.mark.parametrize(("name", "text"), [("notes.md", SHOP), ("broken.py", f"{SHOP}def")])
def test_a_long_file_without_an_outline_gives_its_first_page(agent, name, text):
    agent.put(name, text)
    (page,) = results(agent, act("read", path=name))
    assert page.startswith("import os\n") and len(page) <= 2500


def test_a_short_file_comes_whole(agent):
    agent.put("shop.py", SHOP[:4900])
    assert SHOP[:4900] in results(agent, act("read", path="shop.py"))[0]


def test_a_search_is_cut_short_but_a_command_is_not(agent):
    agent.put("shop.py", SHOP)
    run = [act("grep", pattern="far"), act("shell", command="cat shop.py")]
    found, printed = results(agent, *run, trust=3)
    assert "Narrow the pattern" in found and len(found) <= 2500 and SHOP.strip() in printed


def test_a_capable_model_still_gets_the_file(agent):
    agent.put("shop.py", SHOP)
    assert results(agent, act("read", path="shop.py"), guidance="none") == [SHOP]


def test_a_result_is_repeated_only_if_it_has_changed(agent):
    agent.put("shop.py", SHOP)
    read = act("read", path="shop.py", start=4)
    first, again, _, changed = results(
        agent, read, read, act("shell", command="sed -i s/far/near/ shop.py"), read, trust=3
    )
    assert "far" in first and "already" in again and "near" in changed


def test_the_outline_of_a_secrets_file_is_refused_like_the_file(agent):
    agent.put(".ssh/keys.py", SHOP)
    (result,) = results(agent, act("read", path=".ssh/keys.py"))
    assert "zone" not in result and result.startswith("Error")
