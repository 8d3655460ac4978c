"""Using the pages as a browser without scripts does: following links, and sending the forms it was given."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import quote

from starlette.testclient import TestClient


class _Reader(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.forms, self.words = [], [], []
        self._textarea = None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag == "form":
            self.forms.append((attributes, {}))
        elif tag == "input" and "name" in attributes and attributes.get("type") not in ("checkbox", "file"):
            self.forms[-1][1][attributes["name"]] = attributes.get("value", "")
        elif tag == "textarea":
            self._textarea = attributes.get("name")

    def handle_endtag(self, tag):
        self._textarea = None

    def handle_data(self, data):
        self.words.append(data)
        if self._textarea:
            self.forms[-1][1][self._textarea] = data.removeprefix("\n")


class Page:
    def __init__(self, visitor, response):
        self.visitor, self.response = visitor, response
        self.status, self.html, self.path = response.status_code, response.text, response.url.path
        reader = _Reader(self.html)
        self.tags, self.forms = reader.tags, reader.forms
        self.text = " ".join("".join(reader.words).split())

    def values(self, tag, attribute):
        return [each[attribute] for name, each in self.tags if name == tag and attribute in each]

    def inside(self, tag):
        found = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", self.html, re.DOTALL)
        return [html.unescape(re.sub(r"<[^>]*>", "", each)).strip() for each in found]

    def link(self, text):
        links = re.findall(r"<a\b([^>]*)>(.*?)</a>", self.html, re.DOTALL)
        attributes = next(a for a, inner in links if html.unescape(re.sub(r"<[^>]*>", "", inner)) == text)
        return html.unescape(found[1]) if (found := re.search(r'href="([^"]*)"', attributes)) else None

    def follow(self, text):
        return self.visitor.open(self.link(text))

    def form(self, action, **holding):
        return next(
            (attributes, fields)
            for attributes, fields in self.forms
            if attributes["action"].partition("#")[0] == action and holding.items() <= fields.items()
        )

    def submit(self, action, where=None, *, files=(), headers=None, status=200, **typed):
        attributes, fields = self.form(action, **where or {})
        fields = {name: re.sub(r"\r\n|\r|\n", "\r\n", value) for name, value in (fields | typed).items()}
        if "enctype" in attributes:
            parts = [(name, (None, value)) for name, value in fields.items()]
            body = {"files": parts + [("files", file) for file in files]}
        else:
            body = {"data": fields}
        return self.visitor.checked(self.visitor.client.post(action, headers=headers, **body), status)


class Visitor:
    def __init__(self, client):
        self.client = TestClient(client.app, base_url="http://127.0.0.1", headers={"Accept": "text/html"})
        # Shares the running event loop, and has cookies of its own.
        self.client.portal = client.portal

    def checked(self, response, status):
        page = Page(self, response)
        assert page.status == status, page.text
        return page

    def open(self, address, status=200):
        return self.checked(self.client.get(address), status)

    def note(self, path, status=200):
        return self.open(quote(f"/notes/{path}"), status)

    def sign_in(self, key):
        self.open("/sign-in").submit("/sign-in", key=key)
        return self
