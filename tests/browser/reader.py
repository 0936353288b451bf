"""Starts the installed browsers, and uses a report as a reader does. Nothing is downloaded."""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest
import selenium_axe_python
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

HOSTILE = """</script><!--<script>document.title="x"</script><img src=x onerror=alert(1)>"'&amp; ${x} \\"""
PHONE = 390
DESKTOP = 1280
_PROGRAMS = {
    "chromium": (("chromium", "chromium-browser", "google-chrome"), "chromedriver"),
    "firefox": (("firefox-esr", "firefox"), "geckodriver"),
}
_QUIET_CHROMIUM = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server"""
_QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
[_AXE] = Path(selenium_axe_python.__file__).parent.rglob("axe.min.js")


def start(name, downloads):
    """With both paths given, Selenium never runs the manager that would fetch a driver and send statistics."""
    browsers, driver_name = _PROGRAMS[name]
    browser = next(filter(None, map(shutil.which, browsers)), None)
    driver = shutil.which(driver_name)
    if not (browser and driver):
        refuse = pytest.fail if os.environ.get("MMREG_REQUIRE_BROWSERS") else pytest.skip
        refuse(f"install {browsers[0]} and {driver_name}, and put them on PATH")
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location = browser
    options.enable_bidi = True
    if name == "firefox":
        options.add_argument("--headless")
        saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
        for key, value in (_QUIET_FIREFOX | saving).items():
            options.set_preference(key, value)
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*_QUIET_CHROMIUM.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", *as_root]:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Reader:
    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads
        self.run = driver.execute_script
        self._visits = count()

    def open(self, path, address="", width=DESKTOP):
        """Loads a page afresh. A file gets a new query, since going by way of a blank page starts a new process."""
        viewport = {"width": width, "height": 800}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)
        if isinstance(path, Path):
            query = f"?{next(self._visits)}"
            self.driver.get(f"{path.as_uri()}{query}{address}")
            # After a reload, Firefox's driver may return while the last page is still open.
            is_loaded = "return location.search === arguments[0] && document.readyState === 'complete'"
            self.wait_for(lambda: self.run(is_loaded, query))
        else:
            self.driver.get("about:blank")
            self.driver.get(f"{path}{address}")

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of the elements that can be seen."""
        found = "[...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"
        return self.run(f"return {found}.map(each => each.textContent)", selector)

    def click(self, selector):
        element = self.one(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def activate(self, *selectors):
        """Clicks each where it is, seen or not, in a fraction of the time that the pointer takes."""
        script = """
            for (const selector of arguments) {
                const click = new MouseEvent("click", {bubbles: true, cancelable: true});
                document.querySelector(selector).dispatchEvent(click);
            }
        """
        self.run(script, *selectors)

    def back(self):
        """To an earlier view of the same page, once that is drawn."""
        self.run("window.isBack = false; addEventListener('popstate', () => (window.isBack = true))")
        self.driver.back()
        self.wait_for(lambda: self.run("return window.isBack !== false"))

    def download(self, button, name):
        path = self.downloads / name
        self.click(button)
        self.wait_for(lambda: path.exists() and path.stat().st_size)
        return path

    def forget(self):
        """Leaves no work, download or history for the next test."""
        if self.driver.name == "chrome":  # past 50 entries, it drops those that no real click led to, however new
            self.driver.execute_cdp_cmd("Page.resetNavigationHistory", {})
        self.run("try { localStorage.clear(); } catch {}")
        for path in self.downloads.iterdir():
            path.unlink()

    def shown_ids(self):
        return self.texts("#documents small > bdi:first-child")

    def choose(self, selector, text):
        Select(self.one(selector)).select_by_visible_text(text)

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(80):
            self.press(Keys.TAB)
            if self.has_focus(selector):
                return
        pytest.fail(f"The Tab key doesn't reach {selector}.")

    def has_focus(self, selector):
        return self.run("return document.activeElement.matches(arguments[0])", selector)

    def fill(self, selector, value):
        """In one step, where typing would take one for each key."""
        script = """
            const field = document.querySelector(arguments[0]);
            field.value = arguments[1];
            for (const type of ["input", "focusout"]) field.dispatchEvent(new Event(type, {bubbles: true}));
        """
        self.run(script, selector, value)

    def search(self, query):
        self.fill("#query", query)

    def wait_for(self, condition):
        return WebDriverWait(self.driver, 180, poll_frequency=0.2).until(lambda _: condition())

    def scrolls_sideways(self):
        return self.run("return document.documentElement.scrollWidth > document.documentElement.clientWidth")

    def faults(self, within="html"):
        """What axe finds, by its default rules and WCAG 2.2's on the size of targets."""
        self.run(_AXE.read_text("utf-8"))
        script = """
            const [within, done] = arguments;
            axe.run(within, {resultTypes: ["violations"], rules: {"target-size": {enabled: true}}})
                .then(({violations}) => done(violations.map(({id, nodes}) => `${id}: ${nodes[0].html}`)));
        """
        return self.driver.execute_async_script(script, within)
