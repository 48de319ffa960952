"""The system's Chromium, and dmn-js in it."""

import contextlib
import shutil
import subprocess

from playwright.sync_api import sync_playwright

from tests.support.kafka import CACHE

DMN_JS = "dmn-js@17.13.0"

_QUIET = [
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
]
_OPEN_EVERY_VIEW = """async xml => {
    const modeler = new DmnJS({container: '#canvas'});
    const {warnings} = await modeler.importXML(xml);
    const drawn = document.querySelectorAll('.djs-shape').length;
    const views = modeler.getViews();
    for (const view of views.filter(each => each.type !== 'drd'))
        warnings.push(...(await modeler.open(view)).warnings);
    modeler.destroy();
    return {warnings: warnings.map(each => each.message), drawn, views: views.length};
}"""


def chromium_path():
    return (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=_QUIET)


def open_in_modeler(browser, path):
    """Its warnings, the number of shapes drawn, and the number of views."""
    folder = CACHE / DMN_JS
    script = folder / "node_modules/dmn-js/dist/dmn-modeler.production.min.js"
    if not script.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, DMN_JS],
            check=True,
        )
    with browser.new_page() as page:
        page.set_content('<div id="canvas" style="height: 700px"></div>')
        page.add_script_tag(path=script)
        return page.evaluate(_OPEN_EVERY_VIEW, path.read_text())
