"""Install the peers, cut the network, and give the command lines that drive them."""

import json
import os
import subprocess
import sys
from pathlib import Path

sys.path[1:1] = [str(Path(__file__).resolve().parents[n]) for n in (1, 2)]

from support import places  # noqa: E402

PACKAGES = {"mini": "mini-swe-agent==2.4.6", "aider": "aider-chat==0.86.2"}
FROM_NPM = {"pi": "@mariozechner/pi-coding-agent@0.73.1", "codex": "@openai/codex@0.177.3"}
HOME = places.cache_home() / "peers"
NPM_PROGRAMS = HOME / "npm/node_modules/.bin"
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"


def install_and_isolate(names=PACKAGES):
    """Start this script again in a network namespace that has only loopback."""
    if os.environ.get("BENCH_ISOLATED"):
        return
    for name in names:
        if name in FROM_NPM:
            if not (NPM_PROGRAMS / name).exists():
                subprocess.run(["npm", "install", "--silent", "--prefix", HOME / "npm", FROM_NPM[name]], check=True)
        elif not (HOME / name / "bin" / name).exists():
            print(f"Installing {PACKAGES[name]} into {HOME / name}.", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", HOME / name], check=True)
            subprocess.run([HOME / name / "bin/pip", "install", "-q", PACKAGES[name]], check=True)
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    command = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
    os.execvpe("unshare", command, os.environ | {"BENCH_ISOLATED": "1"})


def environment(scratch, url):
    (scratch / "home").mkdir(exist_ok=True)
    return {
        **{"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "TERM": "dumb", "LANG": "C.UTF-8"},
        "PI_OFFLINE": "1",
        **{"OPENAI_API_KEY": "sk-mock", "OPENAI_API_BASE": url, "OPENAI_BASE_URL": url},
        **{"LITELLM_LOCAL_MODEL_COST_MAP": "True", "MSWEA_CONFIGURED": "true", "MSWEA_COST_TRACKING": "ignore_errors"},
        **{f"GIT_{who}_{what}": "t@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
    }


def mini(scratch, task, *more):
    return [
        HOME / "mini/bin/mini",
        "-m",
        "openai/mock",
        "-t",
        task,
        "-y",
        "--exit-immediately",
        "-o",
        scratch / "trajectory.json",
        *more,
    ]


def aider(scratch, task):
    limits = {"max_input_tokens": 128_000, "max_output_tokens": 4096, "max_tokens": 4096}
    costs = {"input_cost_per_token": 0, "output_cost_per_token": 0, "litellm_provider": "openai", "mode": "chat"}
    (scratch / "meta.json").write_text(json.dumps({"openai/mock": limits | costs}))
    quiet = "--no-check-update --analytics-disable --no-show-release-notes --no-show-model-warnings --no-gitignore --no-pretty --no-fancy-input --yes-always"
    return [
        HOME / "aider/bin/aider",
        "--model",
        "openai/mock",
        "--edit-format",
        "diff",
        "--model-metadata-file",
        scratch / "meta.json",
        *quiet.split(),
        "--message",
        task,
    ]


def pi(scratch, url, task):
    provider = {
        "baseUrl": url,
        "api": "openai-completions",
        "apiKey": "k",
        "models": [{"id": "mock", "contextWindow": 10**6}],
    }
    (scratch / "home/.pi/agent").mkdir(parents=True, exist_ok=True)
    (scratch / "home/.pi/agent/models.json").write_text(json.dumps({"providers": {"mock": provider}}))
    return [NPM_PROGRAMS / "pi", "--provider", "mock", "--model", "mock", "-p", task]


def codex(scratch, url, task):
    """It speaks only the Responses API, so only its first request can be timed."""
    settings = f'model = "mock"\nmodel_provider = "mock"\n[model_providers.mock]\nname = "mock"\nbase_url = "{url}"\n'
    (scratch / "home/.codex").mkdir(exist_ok=True)
    (scratch / "home/.codex/config.toml").write_text(settings)
    return [NPM_PROGRAMS / "codex", "exec", "--skip-git-repo-check", task]
