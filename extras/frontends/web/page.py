"""The Gradio page: its layout, and which control calls what. page.js fills in the regions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from gradio.events import api

from extras.frontends.web.site import Site, Visit
from support.errors import Failure

HERE = Path(__file__).parent
WELCOME = (
    '<div id="welcome"><h2>What shall we do in this folder?</h2>'
    "<p>Describe a task below. You will see each step, and be asked before anything above the trust level.</p>"
    "<p><code>/help</code> lists the commands; <code>/trust</code> changes the level.</p></div>"
)


def region(name: str) -> str:
    return f'<div data-region="{name}"></div>'


def html(content: str, **options: Any) -> None:
    gr.HTML(content, js_on_load=None, apply_default_css=False, **options)


def button(label: str, name: str, variant: Any = "secondary") -> gr.Button:
    return gr.Button(label, variant=variant, size="md", elem_id=name, scale=0, min_width=104)


class Page:
    def __init__(self, site: Site) -> None:
        self.site = site
        with gr.Blocks(title="Tether", analytics_enabled=False, fill_width=True) as self.blocks:
            # Placeholders for what the browser fills in: the tab's name, and the number of what a click decides.
            self.hidden = [gr.Textbox(visible=False), gr.Number(0, visible=False)]
            with gr.Column(elem_id="frame"):
                html(f'<header id="top"><h1>Tether</h1>{region("status")}</header>{region("notice")}{region("link")}')
                with gr.Row(elem_id="columns"):
                    with gr.Column(scale=3, elem_id="left"):
                        self.conversation()
                    with gr.Column(scale=2, elem_id="right"), gr.Tabs():
                        self.panels()
            api(self.look, api_name="look", queue=False)

    def look(self, tab: str, version: int) -> dict[str, Any]:
        return self.site.look(self.visit_of(tab).tab, version)

    def visit_of(self, tab: str) -> Visit:
        try:
            return self.site.visit(tab)
        except Failure as failure:
            raise gr.Error(str(failure), print_exception=False) from None

    def on(
        self,
        name: str,
        triggers: Sequence[Any],
        action: Callable[..., Any],
        fields: Sequence[gr.Textbox] = (),
        about: str = "",
        output: gr.Textbox | None = None,
    ) -> None:
        """Call `action(visit, [number,] *fields)`. The number is that of what the region `about` shows."""

        def handle(tab: str, number: int, *values: str | None) -> Any:
            result = action(self.visit_of(tab), *[number] * bool(about), *(value or "" for value in values))
            return result if output else None

        gr.on(
            triggers,
            handle,
            [*self.hidden, *fields],
            output,
            js=f"(tab, number, ...rest) => window.tether.request('{about}', rest.slice(0, {len(fields)}))",
            api_name=name,
            queue=False,
            show_progress="hidden",
        )

    def conversation(self) -> None:
        regions = "".join(map(region, ("chat", "arriving", "question")))
        html(f'<div class="scroller follows" role="log">{WELCOME}{regions}</div>', elem_id="talk")
        with gr.Row(elem_id="answers"):
            allow, refuse = button("Allow", "allow", "primary"), button("Refuse", "refuse")
        html(region("hint"), elem_id="hints")
        with gr.Row(elem_id="composer"):
            line = gr.Textbox(
                label="Task",
                placeholder="A task, or /help",
                container=False,
                max_lines=8,
                autofocus=True,
                elem_id="line",
            )
            send, stop = button("Send", "send", "primary"), button("Stop", "stop", "stop")

        def submit(visit: Visit, text: str) -> Any:
            return "" if visit.tab.send(text) else gr.skip()

        self.on("send", [line.submit, send.click], submit, [line], output=line)
        self.on("stop", [stop.click], lambda visit: visit.tab.stop())
        self.on("allow", [allow.click], lambda visit, number: visit.tab.answer(number, True), about="question")
        self.on("refuse", [refuse.click], lambda visit, number: visit.tab.answer(number, False), about="question")

    def panels(self) -> None:
        with gr.Tab("Changes"):
            self.changes()
        with gr.Tab("Audit"):
            self.audit()
        with gr.Tab("Publish"):
            self.publish()
        with gr.Tab("Log"):
            html(f'<div class="scroller">{region("log")}</div>')

    def changes(self) -> None:
        with gr.Row():
            undo, redo = button("Undo", "undo"), button("Redo", "redo")
        html(region("changes"))
        self.on("undo", [undo.click], lambda visit: visit.tab.send("/undo"))
        self.on("redo", [redo.click], lambda visit: visit.tab.send("/redo"))

    def audit(self) -> None:
        with gr.Row():
            focus = gr.Textbox(
                label="Focus", placeholder="What to look for (optional)", container=False, elem_id="focus"
            )
            run = button("Run audit", "run-audit")
        html(region("audit"))
        with gr.Row(elem_id="audit-choice"):
            apply, discard = button("Apply", "apply", "primary"), button("Discard", "discard")
        self.on("audit", [run.click, focus.submit], lambda visit, text: visit.audit.run(text), [focus])
        self.on("apply", [apply.click], lambda visit, number: visit.audit.apply(number), about="audit")
        self.on("discard", [discard.click], lambda visit, number: visit.audit.discard(number), about="audit")

    def publish(self) -> None:
        with gr.Row():
            name = gr.Textbox(label="Repository", placeholder="OWNER/NAME on GitHub", container=False, elem_id="name")
            preview = button("Preview", "preview")
        html(region("publish"))
        with gr.Column(elem_id="publish-choice"):
            token = gr.Textbox(
                label="GitHub token",
                info="It stays in this tab, is sent only with the push, and is never saved.",
                type="password",
                elem_id="token",
                html_attributes=gr.InputHTMLAttributes(autocomplete="off"),
            )
            push = button("Approve and Push", "push", "primary")
        self.on("preview", [preview.click, name.submit], lambda visit, text: visit.publish.preview(text), [name])
        self.on("push", [push.click], lambda visit, *given: visit.publish.push(*given), [token], about="publish")


def mount(app: FastAPI, path: str, site: Site) -> None:
    """Mounted rather than launched, Gradio has no way to share the page. Each switch overrides a GRADIO_ variable."""
    theme = gr.themes.Base(
        primary_hue="teal",
        neutral_hue="slate",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "Menlo", "DejaVu Sans Mono", "monospace"],
    ).set(button_primary_background_fill="*primary_700", button_primary_background_fill_hover="*primary_600")
    gr.mount_gradio_app(
        app,
        Page(site).blocks,
        path,
        server_name="127.0.0.1",
        footer_links=[],
        run_history=False,  # it would keep every input, the GitHub token too, in the browser's storage
        ssr_mode=False,
        enable_monitoring=False,
        pwa=False,
        mcp_server=False,
        theme=theme,
        css=(HERE / "page.css").read_text(),
        js=(HERE / "page.js").read_text(),
    )
