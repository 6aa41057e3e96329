"""The Gradio page: its layout and its routes. screen.js fills in the regions, and controls.js calls the routes."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from gradio.events import api

from extras.frontends.web.controls import Controls
from extras.frontends.web.site import Site
from support.errors import Failure

HERE = Path(__file__).parent
WELCOME = (
    '<div id="welcome"><h2>What shall we do in this folder?</h2>'
    "<p>Describe a task below, and paste a screenshot if it helps. You will see each step, and you can write again "
    "while it works.</p>"
    "<p><code>@</code> adds a file, <code>/plan TASK</code> proposes before it acts, and <code>/help</code> lists "
    "the commands.</p></div>"
)


def regions(*names: str) -> str:
    return "".join(f'<div data-region="{name}"></div>' for name in names)


def html(content: str, name: str | None = None) -> None:
    gr.HTML(content, js_on_load=None, apply_default_css=False, elem_id=name)


def button(label: str, name: str, variant: Any = "secondary") -> None:
    gr.Button(label, variant=variant, size="md", elem_id=name, scale=0, min_width=96)


def field(label: str, placeholder: str, name: str, **options: Any) -> None:
    gr.Textbox(label=label, placeholder=placeholder, container=False, elem_id=name, interactive=True, **options)


def conversation() -> None:
    inner = WELCOME + regions("chat", "arriving", "waiting", "question")
    html(f'<div class="scroller follows" role="log">{inner}</div>{regions("unread", "completions")}', "talk")
    with gr.Row(elem_id="answers"):
        button("Allow", "allow", "primary")
        button("Allow Always", "save-rule")
        field("Reason", "Why not? (optional)", "reason")
        button("Refuse", "refuse")
    html(regions("elsewhere", "jobs", "attachments", "hint", "problem"), "hints")
    with gr.Row(elem_id="composer"):
        field("Task", "A task, or /help", "line", max_lines=8, autofocus=True)
        button("Send", "send", "primary")
        button("Stop", "stop", "stop")


def panels() -> None:
    with gr.Tab("Changes"):
        with gr.Row():
            button("Undo", "undo")
            button("Redo", "redo")
        html(regions("undone", "changes"))
    with gr.Tab("Audit"):
        with gr.Row():
            field("Focus", "What to look for (optional)", "focus")
            button("Run audit", "run-audit")
        html(regions("audit"))
        with gr.Row(elem_id="audit-choice"):
            button("Apply", "apply", "primary")
            button("Discard", "discard")
    with gr.Tab("Publish"):
        with gr.Row():
            field("Repository", "OWNER/NAME on GitHub", "name")
            button("Preview", "preview")
        html(regions("publish"))
        with gr.Row(elem_id="publish-choice"):
            never_saved = gr.InputHTMLAttributes(autocomplete="off")
            field("GitHub token", "GitHub token (never saved)", "token", type="password", html_attributes=never_saved)
            button("Approve and Push", "push", "primary")
    with gr.Tab("Log"):
        html(f'<div class="scroller">{regions("log")}</div>')
    with gr.Tab("Conversations"):
        with gr.Row():
            button("New conversation", "new")
        html(regions("conversations"))


def reporting(route: Callable[..., Any]) -> Callable[..., Any]:
    """A Failure reaches the browser as its message."""

    @wraps(route)
    def call(*arguments: Any) -> Any:
        try:
            return route(*arguments)
        except Failure as failure:
            raise gr.Error(str(failure), print_exception=False) from None

    return call


def build(site: Site) -> gr.Blocks:
    blocks = gr.Blocks(title="Tether", analytics_enabled=False, fill_width=True)
    with blocks:
        with gr.Column(elem_id="frame"):
            html(f'<header id="top"><h1>Tether</h1>{regions("status")}</header>{regions("link", "notice", "trouble")}')
            with gr.Row(elem_id="columns"):
                with gr.Column(scale=3, elem_id="left"):
                    conversation()
                with gr.Column(scale=2, elem_id="right"), gr.Tabs():
                    panels()
        for name, route in inspect.getmembers(Controls(site), inspect.ismethod):
            if not name.startswith("_"):
                api(reporting(route), api_name=name, queue=False)
    return blocks


def theme() -> gr.themes.Base:
    """Every button's label and every placeholder has a contrast of at least 4.5:1, light and dark."""
    base = gr.themes.Base(
        primary_hue="teal",
        neutral_hue="slate",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "Menlo", "DejaVu Sans Mono", "monospace"],
    )
    return base.set(
        input_placeholder_color="*neutral_600",
        input_placeholder_color_dark="*neutral_300",
        button_primary_background_fill="*primary_700",
        button_primary_background_fill_dark="*primary_700",
        button_primary_background_fill_hover="*primary_800",
        button_primary_background_fill_hover_dark="*primary_800",
    )


def mount(app: FastAPI, path: str, site: Site) -> None:
    """Mounted rather than launched, Gradio has no way to share the page. Each switch overrides a GRADIO_ variable."""
    scripts = "".join((HERE / name).read_text() for name in ("screen.js", "completion.js", "controls.js"))
    gr.mount_gradio_app(
        app,
        build(site),
        path,
        server_name="127.0.0.1",
        footer_links=[],
        run_history=False,  # it would keep every input, the GitHub token too, in the browser's storage
        ssr_mode=False,
        enable_monitoring=False,
        pwa=False,
        mcp_server=False,
        theme=theme(),
        css=(HERE / "page.css").read_text(),
        js=f"(() => {{\n{scripts}\n}})();",
    )
