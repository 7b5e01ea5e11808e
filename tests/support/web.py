"""Serves the web app from a thread of this process, and calls it as its own pages do."""

import html
import http.client
import json
import re
import struct
import threading
import zlib
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlsplit

import evalhawk
from evalhawk_web._server import Server

HOSTILE = '<script>document.title="run"</script><img src=x> =1+1 \x1b[31mred \u202egnp.exe שלום'
READABLE = r'<script>document.title="run"</script><img src=x> =1+1 \x1b[31mred \u202egnp.exe שלום'


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class App:
    def __init__(self, link):
        self.link, self.host = link, urlsplit(link).netloc
        self.url = f"http://{self.host}"
        self.cookie = None
        self.seen = []
        self.entry = self.call("GET", link.removeprefix(self.url))
        self.cookie = self.entry.headers["set-cookie"].partition(";")[0]

    def call(self, method, path, body=None, **headers):
        """A header given as None is left out."""
        usual = {"cookie": self.cookie, "origin": self.url if method == "POST" else None}
        sent = {name.replace("_", "-"): v for name, v in (usual | headers).items() if v is not None}
        connection = http.client.HTTPConnection(self.host, timeout=60)
        try:
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            self.seen.append(Reply(response.status, response.headers, response.read()))
        finally:
            connection.close()
        return self.seen[-1]

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, **body):
        return self.call("POST", path, json.dumps(body))

    def sit(self, run, labeller="day", **options):
        started = self.post("/api/label", run=run, labeller=labeller, **options)
        assert started.status == 200, started.text
        return Sitting(self, started.json["url"])


def texts_of(row):
    """Return the turns of a row that is being labelled, as they were typed."""
    turn = r'class="passage (?:user|assistant|response)".*?class="typed"[^>]*>([^<]*)'
    return [html.unescape(text) for text in re.findall(turn, row["html"], re.DOTALL)]


class Sitting:
    def __init__(self, app, path):
        self.app, self.path, self.api = app, path, f"/api{path}"

    @property
    def state(self):
        return self.app.get(self.api).json

    @property
    def row(self):
        return self.state["row"]

    @property
    def progress(self):
        return self.app.get(f"{self.api}/progress").json

    def answer(self, answer, times=1, note=""):
        """Give this answer, or that of `answer(last_turn)`. Return the last turns answered."""
        texts, state = [], self.state
        for _ in range(times):
            texts.append(texts_of(state["row"])[-1])
            name = answer(texts[-1]) if callable(answer) else answer
            reply = self.app.post(f"{self.api}/answer", turn=state["turn"], answer=name, note=note)
            assert reply.status == 200, reply.text
            state = reply.json
        return texts

    def undo(self):
        return self.app.post(f"{self.api}/undo", turn=self.state["turn"])


@contextmanager
def web_app(labeller="day"):
    catalogue = evalhawk.load_catalogue()
    with evalhawk.Workspace(catalogue=catalogue, create=True) as workspace:
        server = Server(workspace, catalogue, labeller=labeller, key_variables=["ACME_KEY"])
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            yield App(server.link)
        finally:
            server.stop()
            thread.join()


def labelled_rows(run):
    with evalhawk.Workspace() as workspace:
        return [row for row in workspace.run(run).sheets[0].rows() if row.labels]


def png(width=3, height=2):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + zlib.crc32(kind + data).to_bytes(4)

    pixels = b"".join(
        b"\0" + bytes([40, 90 + 120 * y // height, 200]) * width for y in range(height)
    )
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(pixels)) + chunk(b"IEND", b"")
    )


def shows(page, selector, text):
    """Wait until an element of the browser's page has this text."""
    page.locator(selector, has_text=text).first.wait_for()


def press(page, key, answered):
    page.keyboard.press(key)
    page.locator(f"#answered:text-is('{answered}')").wait_for()


def start_labelling(page, app, labeller=None, **selected):
    page.goto(app.link)
    page.click("nav >> text=Label")
    page.wait_for_selector("#start button:enabled")
    if labeller:
        page.fill("[name=labeller]", labeller)
    for name, value in selected.items():
        page.select_option(f"[name={name}]", value)
    page.click("text=Start labelling")
    page.wait_for_selector("#row .passage")
