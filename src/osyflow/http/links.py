"""Callback links: a form for a person, and a JSON answer for a program."""

from html import escape
from typing import Any

from osyflow.engine import callbacks
from osyflow.engine.caller import Caller
from osyflow.http import documents
from osyflow.http.messages import Response, read_pairs
from osyflow.http.operations import Operation
from osyflow.library import json
from osyflow.library.errors import NotFoundException
from osyflow.model.program import Event, Parameter
from osyflow.store import engine_tables as tables

_FORM = "application/x-www-form-urlencoded"
_PAGE_HEADERS = (
    # The address is the secret, so it must not be cached, passed on or framed.
    ("cache-control", "no-store"),
    ("referrer-policy", "no-referrer"),
    ("content-security-policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"),
)
_STYLE = (
    "body{font:1rem system-ui;max-width:30rem;margin:3rem auto;padding:0 1rem}"
    "label,input,select{display:block;width:100%;box-sizing:border-box}"
    "input,select,button{font:inherit;padding:.4rem;margin:.2rem 0 1rem}"
)


class ShowLink(Operation):
    """It changes nothing, since mail scanners follow links."""

    def run(self, context: Caller) -> Event:
        key, event, details = callbacks.open_link(context, self.request.parts[1])
        if context.engine.database.read(tables.KEY_GET, (*key, details.key)):
            raise NotFoundException("The link has already been used.")
        return event

    def respond(self, result: Any) -> Response:
        inputs = "".join(map(_input, result.parameters))
        return _page(200, result.name, f'<form method="post">{inputs}<button>Send</button></form>')


class AnswerLink(Operation):
    guards_itself = True
    raises_event = True

    @property
    def is_form(self) -> bool:
        # `curl -d '{...}'` calls its JSON a form too. A real form escapes its braces.
        declared = self.request.header("content-type") or ""
        return declared.startswith(_FORM) and not self.request.body.lstrip().startswith(b"{")

    def run(self, context: Caller) -> bool:
        token = self.request.parts[1]
        if self.is_form:
            _, event, _ = callbacks.open_link(context, token)
            answer = _form_json(event, dict(read_pairs(self.request.body, "form")))
        else:
            answer = self.request.text()
        return context.deliver(context.new_job("event", *callbacks.read_link(context, token, answer)))

    def respond(self, result: Any) -> Response:
        status = 200 if result else 202
        if self.is_form:
            return _page(status, "Thank you", "<p>Your answer has been received.</p>")
        return Response(status, json.to_json({"status": "answered" if result else "stored"}))


def _form_json(event: Event, form: dict[str, str]) -> str:
    given = (each for each in event.parameters if form.get(each.name))
    return json.to_json({each.name: documents.from_text(form[each.name], each.type, each.name) for each in given})


def _input(parameter: Parameter) -> str:
    kind, name = parameter.type, escape(parameter.name)
    attributes = f'name="{name}"' + (" required" if parameter.default is None and not kind.takes_null else "")
    if kind.kind in ("enum", "bool"):
        choices = ("", *(kind.cls.members if kind.kind == "enum" else ("true", "false")))
        control = f"<select {attributes}>{''.join(f'<option>{escape(each)}</option>' for each in choices)}</select>"
    else:
        control = f'<input {attributes} placeholder="{escape(str(kind))}">'
    return f"<label>{name}{control}</label>"


def _page(status: int, title: str, content: str) -> Response:
    text = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>{content}</html>"
    )
    return Response(status, text, "text/html; charset=utf-8", _PAGE_HEADERS)
