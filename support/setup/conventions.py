"""Where other agents keep MCP servers, skills and command files. Looking costs a few `stat` calls."""

import os
from pathlib import Path

from support import places

PROJECT_SERVERS = ".mcp.json"


def has_servers(workdir: Path) -> bool:
    return os.path.isfile(workdir / PROJECT_SERVERS)


def skill_folders(workdir: Path) -> list[Path]:
    """The folders of skills that exist. Where two have a skill of one name, the earlier wins."""
    shared = (".agents/skills", ".claude/skills")
    in_project = [workdir / name for name in (*shared, ".codex/skills", ".opencode/skills", ".pi/skills")]
    others = (".codex/skills", ".config/opencode/skills", ".pi/agent/skills")
    at_home = [Path.home() / name for name in (*shared, *others)]
    return _existing([*in_project, places.config_home() / "skills", *at_home])


def command_folders(workdir: Path) -> list[Path]:
    """The folders of command files that exist, in the same order."""
    shared = (".agents/commands", ".claude/commands")
    in_project = [workdir / name for name in (*shared, ".opencode/commands", ".pi/prompts")]
    at_home = [Path.home() / name for name in (*shared, ".config/opencode/commands", ".pi/agent/prompts")]
    return _existing([*in_project, places.config_home() / "commands", *at_home])


def _existing(folders: list[Path]) -> list[Path]:
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder)]
