"""Count the requests that are taken for the wrong kind, question or change: by their words alone, and with a model."""

import argparse
import sys
import threading
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[1:1] = [str(HERE.parents[2]), str(HERE.parents[1])]

from bench.everyday import engine_server  # noqa: E402

from extras.guidance.small import intent, questions  # noqa: E402
from support.model.embedded.decoding import generate  # noqa: E402
from support.model.wire import Request, ignore  # noqa: E402

COLUMNS = ("requests", "put to the model", "wrong by words", "wrong with the model")


def rate(engine, text, is_question):
    def ask(messages):
        return generate(engine, Request(messages, intent.REPLY_TOKENS, temperature=0), ignore, threading.Event()).text

    by_words = questions.is_question(text)
    wanted = intent.judge(text, ask)
    with_model = wanted == "answer" if wanted else by_words
    figures = (1, intent.is_unclear(text), by_words != is_question, with_model != is_question)
    return dict(zip(COLUMNS, map(int, figures), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", type=Path, required=True, help="a .gguf file")
    parser.add_argument("--set", choices=["tuning", "held_out"], default="tuning")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    if not options.model.is_file():
        parser.error(f"{options.model} does not exist")
    engine = engine_server.engine(options.model, 2048, options.threads)
    for label, requests in tomllib.loads((HERE / f"requests_{options.set}.toml").read_text()).items():
        counts = {"English": Counter(), "other languages": Counter()}
        for each in requests:
            language = "English" if each["language"] == "en" else "other languages"
            counts[language].update(rate(engine, each["text"], label == "answer"))
        for language, count in counts.items():
            print(f"{label}, {language}: " + ", ".join(f"{count[name]} {name}" for name in COLUMNS), flush=True)


if __name__ == "__main__":
    main()
