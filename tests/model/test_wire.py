"""What is sent is what was asked for, whatever was sent before it."""

import json
import random

from support.model import wire
from support.model.schema import choice, record
from support.model.services import Dialect

TEXTS = ["", "a", 'say "}"', "é\u2028\n", "\udce9", "x" * 5000]
IMAGE = {"media_type": "image/png", "data": "AAAA"}


def test_each_body_is_encoded_as_it_is_now():
    chance, encoder = random.Random(1), wire.BodyEncoder()
    messages, names = [{"role": "system", "content": "Work."}], ["read"]
    schema = {"anyOf": [record({"action": choice(names)}, ["action"])]}
    for step in range(500):
        change = chance.choice(["add", "add", "edit", "drop", "image", "schema"])
        if change == "add":
            messages.append({"role": chance.choice(["user", "assistant"]), "content": chance.choice(TEXTS)})
        elif change == "edit":
            chance.choice(messages)["content"] = chance.choice(TEXTS)
        elif change == "drop":
            del messages[chance.randint(1, len(messages)) :]
        elif change == "image":
            messages[-1].setdefault("images", []).append(IMAGE)
        else:
            names.append(str(step))
        messages[0].pop("images", None)
        spell = chance.choice([wire.chat_body, wire.chat_body, wire.messages_body])
        body = spell("model", wire.Request(messages, 100, schema), Dialect())
        assert json.loads(encoder.encode(body)) == body
