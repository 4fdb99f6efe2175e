"""Headless Chromium. Start it on a host of a `Plant`, where it has no way out."""

import os
import shutil
from contextlib import contextmanager
from unittest.mock import patch

from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from support import require
from support.broker import wait_for

TABLET = 768, 1024


class Browser(Chrome):
    def text(self, selector):
        """What can be seen of the elements that match. One script reads it, since a live page replaces them."""
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return "\n".join(self.execute_script(script + ".map(e => e.innerText ?? e.textContent)", selector))

    def count(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).length"
        return self.execute_script(script, selector)

    def click(self, selector):
        script = "const e = document.querySelector(arguments[0]); e.scrollIntoView({block: 'center'});"
        box = self.execute_script(script + "return e.getClientRects()[0].toJSON()", selector)
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": kind, **place})

    def search(self, text):
        self.find_element("css selector", "input").send_keys("\ue009a\ue000\ue003", text)  # Ctrl+A, Backspace

    def shows(self, selector, words):
        wait_for(lambda: words in self.text(selector), what=lambda: self.text("body"))

    def fits(self):
        return self.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    def complaints(self):
        return [entry["message"] for entry in self.get_log("browser")]


@contextmanager
def browsing(host):
    require("chromium", "chromedriver")
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = ChromeService(shutil.which("chromedriver"))
    with host.entered(), patch.dict(os.environ, no_proxy="localhost"), Browser(options, service) as browser:
        browser.set_window_size(*TABLET)
        yield browser
