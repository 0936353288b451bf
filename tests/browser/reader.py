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
_LEAN_CHROMIUM = """--disable-extensions --disable-site-isolation-trials --in-process-gpu --disable-software-rasterizer
    --disable-smooth-scrolling --disable-features=MediaRouter,OptimizationHints,PreloadTopChromeWebUI,\
SpareRendererForSitePerProcess,Translate,WebUIOmniboxAimPopup,WebUIOmniboxPopup"""
_QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "browser.newtabpage.enabled": False,
    "browser.sessionstore.interval": 10**9,
    "places.history.enabled": False,
    "ui.prefersReducedMotion": 1,
    "datareporting.policy.dataSubmissionEnabled": False,
}
_REPEATS = ":is(tbody tr, .charts figure, #documents li):nth-child(n + 3), .periods ~ .periods, .chart *, .network *"
"""Repeated markup and the insides of drawings, which would take most of axe's time."""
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
    if name == "firefox":
        options.enable_bidi = True  # which alone makes a page narrower than the narrowest window
        options.add_argument("--headless")
        saving = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
        for key, value in (_QUIET_FIREFOX | saving).items():
            options.set_preference(key, value)
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in [*_QUIET_CHROMIUM.split(), *_LEAN_CHROMIUM.split(), offline, *as_root]:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Reader:
    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads
        self.run = driver.execute_script
        self._visits = count()
        self._reusable = None

    def open(self, path, address="", width=DESKTOP):
        """Goes to an address in a report. Later tests reuse the page, so one that tampers with it uses `load`."""
        if self._reusable == (path, width):
            script = "history.pushState(null, '', arguments[0]); dispatchEvent(new PopStateEvent('popstate'))"
            self.run(script, address or "#")
        else:
            self.load(path, address, width)
            self._reusable = (path, width)

    def load(self, path, address="", width=DESKTOP):
        """Loads a page afresh. It gets a new query, since going by way of a blank page starts a new process."""
        self._resize(width)
        url = path.as_uri() if isinstance(path, Path) else path
        self._await_new_page(lambda: self.driver.get(f"{url}?{next(self._visits)}{address}"))
        self._reusable = None

    def reload(self):
        self._await_new_page(self.driver.refresh)

    def _await_new_page(self, leave):
        """Firefox's driver may return while the last page is still open, or a blank one between the two."""
        self.run("window.isLeft = true")
        leave()
        is_new = "!window.isLeft && document.URL !== 'about:blank'"
        self.wait_for(lambda: self.run(f"return {is_new} && document.readyState === 'complete'"))

    def _resize(self, width):
        size = {"width": width, "height": 800}
        if self.driver.name == "chrome":
            metrics = size | {"deviceScaleFactor": 1, "mobile": False}
            self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        else:
            self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """Of the elements that can be seen."""
        found = "[...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"
        # Just after a page has loaded, Firefox's driver may answer nothing at all.
        [texts] = self.wait_for(lambda: self.run(f"return [{found}.map(each => each.textContent)]", selector))
        return texts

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
        if self.run("const n = localStorage.length; localStorage.clear(); return n"):
            self._reusable = None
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
        return WebDriverWait(self.driver, 180, poll_frequency=0.25).until(lambda _: condition())

    def scrolls_sideways(self):
        return self.run("return document.documentElement.scrollWidth > document.documentElement.clientWidth")

    @property
    def own_width(self):
        """For slow checks, of which each browser makes those at one width."""
        return PHONE if self.driver.name == "chrome" else DESKTOP

    def faults(self, within="html"):
        """What axe finds, by its default rules and WCAG 2.2's on the size of targets."""
        if not self.run("return Boolean(window.axe)"):
            self.run(_AXE.read_text("utf-8"))
        script = """
            const [context, done] = arguments;
            axe.run(context, {resultTypes: ["violations"], rules: {"target-size": {enabled: true}}})
                .then(({violations}) => done(violations.map(({id, nodes}) => `${id}: ${nodes[0].html}`)));
        """
        return self.driver.execute_async_script(script, {"include": [within], "exclude": [_REPEATS]})
