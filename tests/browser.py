"""Headless Chromium on local files, driven through its DevTools pipe.

with open_browser() as browser:
    browser.open("page.html")
    browser.evaluate("document.title")
    browser.screenshot("page.png")
    assert browser.problems == []
"""

import base64
import itertools
import json
import os
import select
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --disable-features=BackForwardCache --hide-scrollbars --remote-debugging-pipe"
)
_PATIENCE_SECONDS = 60


@contextmanager
def open_browser():
    program = next(filter(None, map(shutil.which, _NAMES)), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium takes commands on descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *_FLAGS.split()]
        command += [*as_root, f"--user-data-dir={profile}", "about:blank"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            try:
                yield Browser(process)
            finally:
                process.terminate()


class Browser:
    """One tab. `problems` lists the open page's script errors, policy violations, dialogs and requests."""

    def __init__(self, process):
        self._process, self._unread, self._numbers = process, b"", itertools.count(1)
        self._session, self._url, self._loaded, self.problems = {}, None, False, []
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")

    def open(self, path, width=1280, height=800):
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self._url, self.problems = Path(path).resolve().as_uri(), []
        self._load("Page.navigate", url=self._url)

    def evaluate(self, expression):
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """The text of each visible element that matches."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{elements}.filter(each => each.checkVisibility()).map(each => each.textContent)")

    def type(self, selector, text):
        """Replace what an input holds."""
        self.evaluate(f"(each => (each.focus(), each.select()))(document.querySelector({json.dumps(selector)}))")
        self._call("Input.insertText", text=text)

    def click(self, selector, number=0):
        self.evaluate(f"document.querySelectorAll({json.dumps(selector)})[{number}].click()")

    def press(self, key, code):
        self._call("Input.dispatchKeyEvent", type="keyDown", key=key, windowsVirtualKeyCode=code)

    def point(self, x, y):
        self._call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def places(self, selector):
        """(left, top, right, bottom) of each visible element that matches."""
        elements = f"[...document.querySelectorAll({json.dumps(selector)})].filter(each => each.checkVisibility())"
        edges = "map(each => each.getBoundingClientRect()).map(box => [box.left, box.top, box.right, box.bottom])"
        return self.evaluate(f"{elements}.{edges}")

    def settle(self):
        """Wait until the page has been laid out and drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def leave_and_come_back(self):
        self._load("Page.navigate", url="data:text/html,elsewhere")
        self._load("Runtime.evaluate", expression="history.back()")

    def _load(self, method, **parameters):
        self._loaded = False
        self._call(method, **parameters)
        while not self._loaded:
            self._receive()
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self._call("Page.captureScreenshot")["data"]))

    def _call(self, method, **parameters):
        number = self._send(method, parameters)
        while (message := self._receive()).get("id") != number:
            pass
        assert "error" not in message, message
        return message["result"]

    def _send(self, method, parameters):
        command = {"id": next(self._numbers), "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        return command["id"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], _PATIENCE_SECONDS)[0], "Chromium does not answer"
            data = os.read(self._process.stdout.fileno(), 1 << 20)
            assert data, "Chromium has stopped"
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        self._notice(message.get("method"), message.get("params"))
        return message

    def _notice(self, event, details):
        if event == "Page.loadEventFired":
            self._loaded = True
        elif event == "Page.javascriptDialogOpening":
            self.problems.append(details)
            self._send("Page.handleJavaScriptDialog", {"accept": False})
        elif event == "Network.requestWillBeSent":
            url = details["request"]["url"]
            if url != self._url and not url.startswith("data:"):
                self.problems.append(url)
        elif event == "Runtime.exceptionThrown" or (event == "Log.entryAdded" and details["entry"]["level"] == "error"):
            self.problems.append(details)
