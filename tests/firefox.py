"""Drives an ordinary build of Firefox through Marionette, which is its own protocol for WebDriver's commands.

Playwright needs either its own build of Firefox, or BiDi commands that the Extended Support Release lacks.
"""

import json
import socket
import subprocess
from contextlib import contextmanager

from helpers import wait_until

PREFERENCES = {
    "marionette.port": 0,  # takes any free port, and writes it to a file in the profile
    "network.dns.disabled": True,  # with no proxy either, Firefox's own services stay offline
    "network.proxy.type": 0,
    "ui.prefersReducedMotion": 1,
}
# WebDriver's codes for the keys that have no character
LEFT, RIGHT, DOWN, END = "\ue012", "\ue014", "\ue015", "\ue010"
IS_SETTLED = "return Boolean(document.querySelector('body[aria-busy=false] .screen > *'))"


class Firefox:
    """One window. Each action returns when the page has no request on its way."""

    def __init__(self, stream):
        self.stream = stream
        self._receive()  # the greeting
        self.send("NewSession")

    def _receive(self):
        """Read one message, which is its length, a colon and JSON."""
        length = b"".join(iter(self._next_byte, b":"))
        return json.loads(self.stream.read(int(length)))

    def _next_byte(self):
        byte = self.stream.read(1)
        assert byte, "Firefox has closed the connection"
        return byte

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()  # a request, and its id
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command} {parameters}: {error['error']}: {error['message']}"
        return result.get("value") if isinstance(result, dict) else result

    def run(self, script, *arguments):
        return self.send("ExecuteScript", script=script, args=arguments)

    def act(self, command, **parameters):
        self.send(command, **parameters)
        wait_until(lambda: self.run(IS_SETTLED))

    def open(self, url):
        self.send("Navigate", url="about:blank")
        self.act("Navigate", url=url)

    def find(self, selector):
        """Wait for an element, and return its id. The selector is CSS, or XPath if it begins with a slash."""
        using = "xpath" if selector.startswith("/") else "css selector"
        element, *_ = wait_until(lambda: self.send("FindElements", using=using, value=selector))
        (element_id,) = element.values()
        return element_id

    def each(self, selector, expression="element.textContent"):
        """Evaluate some JavaScript for each `element` that a CSS selector matches."""
        return self.run(f"return [...document.querySelectorAll(arguments[0])].map(element => {expression})", selector)

    def wait_for(self, selector, text):
        wait_until(lambda: any(text in found for found in self.each(selector)))

    def click(self, selector):
        self.act("ElementClick", id=self.find(selector))

    def press(self, label):
        self.click(f'//*[self::button or self::a][.="{label}"]')

    def choose(self, label, value):
        self.click(f'select[aria-label="{label}"] option[value="{value}"]')

    def type(self, selector, keys):
        """Give an element the focus, and press keys. For a file picker, `keys` is the file's path."""
        self.act("ElementSendKeys", id=self.find(selector), text=keys)

    def key(self, key):
        """Press a key, wherever the focus is."""
        presses = [{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}]
        self.act("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": presses}])


@contextmanager
def headless_firefox(path, profile):
    """Start Firefox with a new profile in the folder `profile`, and yield its window."""
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    port_file = profile / "MarionetteActivePort"
    with subprocess.Popen([path, "--headless", "--marionette", "--no-remote", "--profile", profile]) as process:
        try:
            port = int(wait_until(lambda: port_file.exists() and port_file.read_text()))
            with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
