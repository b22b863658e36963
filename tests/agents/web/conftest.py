"""A server, and its page in headless Chromium. Without a browser the page's tests skip, except in CI."""

import os
import re
import shutil
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tally_agents.web.agent_menu import AgentMenu
from tally_agents.web.api import Api
from tally_agents.web.server import create_app, listen

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE = 20_000  # milliseconds: the first move may have to compile its kernels
WINDOWS = {
    "laptop": (1366, 650),
    "half a laptop": (640, 600),
    "small phone": (320, 640),
    "small phone on its side": (568, 320),
    "short phone": (375, 553),
    "short phone on its side": (667, 320),
    "phone on its side": (844, 390),
    "phone": (375, 812),
}
# Whether all of an element can be seen: it is inside the window, and inside every box that could clip it.
IS_IN_VIEW = """(element) => {
  const own = element.getBoundingClientRect();
  const boxes = [new DOMRect(0, 0, innerWidth, innerHeight)];
  for (let box = element.parentElement; box; box = box.parentElement) {
    if (getComputedStyle(box).overflow !== "visible") boxes.push(box.getBoundingClientRect());
  }
  const holds = (box) =>
    own.top > box.top - 1 && own.left > box.left - 1 && own.bottom < box.bottom + 1 && own.right < box.right + 1;
  return own.height > 0 && boxes.every(holds);
}"""


class Tab:
    """A page, and the things that a person does with it."""

    def __init__(self, page, api):
        self.page, self.api = page, api

    def settle(self):
        """Wait until no request is on its way."""
        self.page.wait_for_selector("body[aria-busy=false] .screen > *")

    def open(self, screen):
        self.page.goto(f"/#{screen}")
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()
        self.settle()

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def stat(self, label):
        self.settle()
        return int(self.text(f'[data-stat="{label}"]').replace(",", ""))

    def ranks(self, selector):
        labels = self.page.locator(f"{selector} > b").all_text_contents()
        return [{"A": 1, "J": 11, "Q": 12, "K": 13}.get(label) or int(label) for label in labels]

    def session(self, game):
        """The server's side of this tab's game."""
        return self.api.sessions[self.page.evaluate("game => JSON.parse(sessionStorage[game])", game)]

    def stop_clock(self):
        """From the next page on, the page's timers wait for `page.clock.run_for`."""
        self.page.clock.install(time=0)
        self.page.clock.pause_at(3600)

    def hold(self, route):
        """Keep this route's requests from the server. Returns the list that they collect in."""
        held = []
        self.page.route(f"**/api/{route}", lambda request: held.append(request))
        return held

    def wait_until(self, condition):
        """Playwright runs the handlers of `page.route` only during one of its own calls."""
        for _ in range(PATIENCE // 10):
            if condition():
                return
            self.page.wait_for_timeout(10)
        pytest.fail("gave up waiting")

    def windows(self):
        """Give the page each shape of window in turn."""
        for name in WINDOWS:
            self.use_window(name)
            self.page.evaluate("scrollTo(0, 0)")
            yield name

    def assert_in_view(self, *selectors, except_on=()):
        """In each shape of window, these elements show in full and the page is no wider than the window."""
        for name in self.windows():
            assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
            for selector in [] if name in except_on else selectors:
                seen = self.page.locator(selector).evaluate_all(f"(all) => all.map({IS_IN_VIEW})")
                assert seen and all(seen), f"{selector} on a {name}"

    def use_window(self, name):
        width, height = WINDOWS[name]
        self.page.set_viewport_size({"width": width, "height": height})

    def is_in_view(self, selector):
        return self.page.locator(selector).evaluate(IS_IN_VIEW)

    def fail(self, route, after_arriving=False):
        """Break the connection of this route's requests, until `page.unroute_all`."""
        self.page.route(f"**/api/{route}", lambda request: (after_arriving and request.fetch(), request.abort()))


@pytest.fixture
def api():
    return Api(AgentMenu(), seed=1)


@pytest.fixture(scope="module")
def server():
    """A server in this process, so that a test can set up a position. It serves whichever `app` a test gives it."""

    async def current_app(scope, receive, send):
        await served.app(scope, receive, send)

    uvicorn_server = uvicorn.Server(uvicorn.Config(current_app, log_config=None, lifespan="off"))
    with listen(0) as listener:
        served = SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        thread = threading.Thread(target=uvicorn_server.run, args=([listener],), daemon=True)
        thread.start()
        yield served
        uvicorn_server.should_exit = True
        thread.join()


@pytest.fixture
def url(server, api):
    server.app = create_app(api)
    return server.url


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("TALLY_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium on PATH, and TALLY_BROWSER names none")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, url):
    """A phone-sized page on which a script error or a request to anywhere else fails the test."""
    width, height = WINDOWS["phone"]
    options = {"viewport": {"width": width, "height": height}, "has_touch": True, "reduced_motion": "reduce"}
    with browser.new_context(base_url=url, **options) as context:
        # This route also keeps Chromium's interception of requests on from the start. If a test's own `page.route`
        # had to switch it on, a request sent just afterwards would sometimes slip past that route to the server.
        anywhere_else = re.compile(f"^(?!{re.escape(url)})")
        context.route(anywhere_else, lambda request: request.abort())
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
        yield page
        assert not faults


@pytest.fixture
def tab(page, api):
    return Tab(page, api)
