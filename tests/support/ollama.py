"""Ollama on loopback: a stand-in for quick tests, and the real program with a small model."""

import json
import os
import subprocess
import tempfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from support.llamacpp import file_named_by, running_server, spare_port
from support.server import Response, chat

CHAT_TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
CONTEXT = 1024


def playing_ollama(reply, *, template=CHAT_TEMPLATE, version="0.24.0", **fields):
    """A handler that answers as Ollama does. `reply` is text or a message's fields."""
    message = {"content": reply} if isinstance(reply, str) else reply

    def handler(request):
        if request.path.startswith("/v1/"):
            return chat("from /v1").body | {"system_fingerprint": "fp_ollama"}
        known = {
            "/api/version": {"version": version},
            "/api/show": {"template": template, "capabilities": ["completion"]},
            "/api/tags": {"models": [{"name": "m:latest", "digest": "abc"}]},
        }
        if request.path in known:
            return Response(known[request.path])
        said = {"message": {"role": "assistant", **message}}
        if request.path == "/api/generate":
            said = {"response": message["content"]}
        tokens = len(request.text.split()) + 4 * len(request.json.get("messages", ()))
        ending = {"done": True, "done_reason": "stop", "prompt_eval_count": tokens, "eval_count": 2}
        return {"model": request.json["model"], **said, **ending, **fields}

    return handler


class RealOllama:
    def __init__(self, url, command):
        self.url, self._command = url, command

    def create(self, name, template=CHAT_TEMPLATE):
        """Serve the small model under this name."""
        weights = file_named_by("EVALHAWK_TEST_GGUF", "a GGUF file of SmolLM2")
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "Modelfile")
            file.write_text(f'FROM {weights}\nTEMPLATE """{template}"""\nPARAMETER num_thread 1\n')
            self._command("create", name, "-f", file)

    def call(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode())
        with direct.open(request, timeout=120) as response:
            return json.load(response)

    def rendered(self, path, body):
        """The text that the model would be given for this request."""
        shown = self.call(path, {**body, "_debug_render_only": True})
        return shown["_debug_info"]["rendered_template"]


@contextmanager
def real_ollama():
    binary = file_named_by("EVALHAWK_TEST_OLLAMA", "the ollama program")
    port = spare_port()
    with tempfile.TemporaryDirectory() as home:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_HOST": f"127.0.0.1:{port}",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
        }

        def command(*arguments):
            subprocess.run([binary, *arguments], env=variables, check=True, capture_output=True)

        with running_server([binary, "serve"], port, "/api/version", variables):
            yield RealOllama(f"http://127.0.0.1:{port}", command)
