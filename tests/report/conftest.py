import shutil

import pytest

from support.needs import lacking, need_module


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or lacking("chromium")
    with need_module("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page. The test fails if it logs anything or asks for anything but itself."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    page, file, faults = context.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: request.url == file.as_uri() or faults.append(request.url))

    def load(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield load
    context.close()
    assert not faults
