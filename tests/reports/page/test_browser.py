"""End-to-end tests of the page in a real, offline browser."""

import base64
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

import reports

pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")), reason="needs chromium and chromedriver"
)


class PageDriver:
    def __init__(self, browser, downloads):
        self.browser, self.downloads = browser, downloads

    def open_page(self, page):
        if self.browser.current_url != page.as_uri():
            self.browser.get(page.as_uri())
        self.wait_until_idle()

    def wait_until(self, condition):
        return WebDriverWait(self.browser, 120, 0.05).until(lambda _: condition())

    def run_script(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def wait_until_idle(self):
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        idle_script = "return performance.getEntriesByName('ready').length && document.body.ariaBusy === 'false'"
        self.wait_until(lambda: self.run_script(idle_script))

    def find_element(self, selector):
        element = self.browser.find_element("css selector", selector)
        self.run_script("arguments[0].scrollIntoView({block: 'center'})", element)
        self.wait_until_idle()
        return element

    def click_element(self, selector):
        self.find_element(selector).click()

    def read_texts(self, selector):
        """Return the text of each visible element that matches `selector`."""
        visible_elements = "[...document.querySelectorAll(arguments[0])].filter((element) => element.checkVisibility())"
        return self.run_script(f"return {visible_elements}.map((element) => element.textContent.trim())", selector)

    def select_names(self, kind, *names):
        self.click_element(f"#choose-{kind}")
        picker = self.browser.find_element("id", f"{kind}-picker")
        picker.find_element("css selector", "[value=none]").click()
        for label in picker.find_elements("tag name", "label"):
            if label.text in names:
                label.click()
        self.click_element(f"#choose-{kind}")

    def download_file(self, name, suffix):
        self.click_element(f"[data-name={name}] [data-download={suffix}]")
        path = self.downloads / f"{name}.{suffix}"
        self.wait_until(lambda: path.exists() and path.stat().st_size)
        return path

    def resize_viewport(self, width):
        metrics = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.set_network_conditions(offline=True, latency=0, throughput=0)
        browser.set_script_timeout(120)
        yield browser


@pytest.fixture(scope="module")
def standalone_page(report_directory, tmp_path_factory):
    """A copy of report.html, without the rest of its output directory."""
    return Path(shutil.copy(report_directory / "report.html", tmp_path_factory.mktemp("sent")))


@pytest.fixture
def page_driver(browser, tmp_path):
    page_driver = PageDriver(browser, tmp_path)
    page_driver.resize_viewport(1280)
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)})
    yield page_driver
    # No name has become an element, nothing was fetched, and no script has failed.
    assert page_driver.run_script(
        "return [document.images.length, performance.getEntriesByType('resource').length]"
    ) == [0, 0]
    assert browser.get_log("browser") == []
    page_driver.run_script("document.querySelector('dialog[open]')?.close()")
    page_driver.run_script("document.querySelector('#show-all:not([hidden])')?.click()")


def test_names_are_escaped_and_tables_sort(page_driver, standalone_page, markup_name):
    page_driver.open_page(standalone_page)
    assert markup_name in page_driver.read_texts("h1")[0]
    assert page_driver.read_texts("#provenance pre") == [f"harness run {markup_name}"]
    page_driver.find_element("#figure-time_accuracy")
    assert markup_name in page_driver.read_texts("#figure-time_accuracy .annotation-text")
    orders = []
    for _ in range(2):
        page_driver.find_element("#table-ranking").find_element("xpath", ".//button[.='Time per run']").click()
        orders.append([name.rstrip("!") for name in page_driver.read_texts("#table-ranking td:nth-child(2)")])
    # 200 ms, 9.0 s, 30 s and 17 min, which as text would sort otherwise.
    assert orders[0] == ["random", markup_name, "ImprovedScalarizedEI", "qparego-fast"] == orders[1][::-1]
    for _ in range(2):
        page_driver.find_element("#table-ranking").find_element("xpath", ".//button[.='Rank']").click()
    assert page_driver.read_texts("#table-ranking td:first-child") == ["4", "3", "2", "1"]


def test_selecting_one_problem_and_two_algorithms_filters_the_page(page_driver, standalone_page, markup_name):
    page_driver.open_page(standalone_page)
    page_driver.select_names("problems", "problem1")
    page_driver.select_names("algorithms", markup_name, "qparego-fast")
    assert set(page_driver.read_texts("#table-per_problem th")) == {"Problem", markup_name, "qparego-fast"}
    assert len(cells := page_driver.read_texts("#table-per_problem td")) == 3 and cells[0] == "problem1"
    assert page_driver.read_texts("#table-comparisons td:nth-child(-n + 2)") == [markup_name, "qparego-fast"]
    assert page_driver.read_texts("#figure-convergence .panel header span") == ["problem1"]
    page_driver.find_element("#figure-convergence .plot")
    assert len(page_driver.read_texts("#figure-convergence .panel:not([hidden]) .trace:has(.points .point)")) == 2
    assert len(page_driver.read_texts("#figure-convergence .legend > span")) == 2
    assert page_driver.read_texts("#figure-fronts_3d .selection-note") == ["Nothing here belongs to the selection."]
    assert "rests on all problems" in page_driver.read_texts("[data-name=ranking] .selection-note")[0]
    assert page_driver.read_texts("#figure-convergence .selection-note") == []

    texts = [
        "".join(element.itertext())
        for element in ElementTree.parse(page_driver.download_file("convergence", "svg")).iter()
    ]
    assert {markup_name, "qparego-fast", "problem1"} <= set(texts) and "random" not in texts


def test_downloads_need_only_the_page(page_driver, standalone_page, report_directory):
    page_driver.open_page(standalone_page)
    for suffix in ("csv", "tex", "md"):
        assert (
            page_driver.download_file("ranking", suffix).read_bytes()
            == (report_directory / f"tables/ranking.{suffix}").read_bytes()
        )
    with Image.open(page_driver.download_file("fronts_3d", "png")) as image:
        assert len(image.getcolors(10**6)) > 100


def test_a_pair_shows_the_problems_on_which_it_differs(page_driver, make_runs, tmp_path):
    runs = make_runs({"a": [[5, 6, 7], [9, 9.1, 9.2]], "b": [[5, 7, 6], [1, 1.1, 1.2]]})
    page_driver.open_page(reports.save_results(reports.Results(runs), tmp_path / "out").page)
    page_driver.click_element("#table-comparisons td")
    assert page_driver.read_texts("#pair td:nth-child(-n + 2)") == ["p1", "better", "p0", "no clear difference"]
    page_driver.click_element("#pair-select")
    assert page_driver.read_texts("#table-per_problem td:first-child") == ["p1"]


def test_an_enlarged_plot_shows_a_design_zooms_and_rotates(page_driver, standalone_page, markup_name):
    def drag_plot(x, y):
        webdriver.ActionChains(page_driver.browser, 0).drag_and_drop_by_offset(
            page_driver.find_element("#enlarged .plot"), x, y
        ).perform()

    def locate_point():
        return page_driver.find_element("#enlarged .trace:last-child .point").get_attribute("transform")

    page_driver.open_page(standalone_page)
    page_driver.click_element("#figure-fronts_2d .panel button")
    point = page_driver.find_element("#enlarged .trace:last-child .point")
    webdriver.ActionChains(page_driver.browser).move_to_element(point).pause(0.2).click().perform()
    point_details = page_driver.wait_until(
        lambda: [text for text in page_driver.read_texts("#reading") if "plies" in text]
    )[0]
    assert (
        "cost: " in point_details and "<i>mass: " in point_details and point_details.endswith(f"material={markup_name}")
    )
    assert markup_name in "".join(page_driver.read_texts("#enlarged .hovertext"))
    ticks = page_driver.read_texts("#enlarged .xtick")
    drag_plot(200, 100)
    page_driver.wait_until(lambda: page_driver.read_texts("#enlarged .xtick") != ticks)
    page_driver.click_element("#enlarged form button")

    page_driver.click_element("#figure-fronts_3d .panel button")
    initial_transform = locate_point()
    drag_plot(80, 0)
    assert locate_point() != initial_transform


def test_a_narrow_viewport_with_the_dark_theme_keeps_row_names_and_readable_figures(page_driver, standalone_page):
    page_driver.open_page(standalone_page)
    page_driver.resize_viewport(390)
    page_driver.click_element("#theme")
    assert page_driver.run_script("return getComputedStyle(document.body).backgroundColor") == "rgb(22, 23, 28)"
    name = page_driver.find_element("#table-ranking td:nth-child(2)")
    page_driver.run_script("arguments[0].closest('.scroll').scrollLeft = 1000", name)
    assert 0 < page_driver.run_script("return arguments[0].getBoundingClientRect().left", name) < 100
    assert page_driver.find_element("#figure-time_accuracy .plot").size["width"] > 330
    assert page_driver.find_element("#figure-time_accuracy .xtick text").size["height"] >= 11
    assert page_driver.run_script("return document.documentElement.scrollWidth") <= 390
    page_driver.click_element("#theme")


def test_printing_twelve_algorithms_on_twelve_problems_includes_every_cell(
    page_driver, make_results, read_pdf_pages, tmp_path
):
    results = make_results(12, 12, 2, budget=5)
    curves = results.curves.query("problem == 'problem1'")
    page_driver.open_page(reports.save_results(reports.Results(results.runs, curves), tmp_path / "out").page)
    cells = "[...table.rows].map((row) => [...row.cells].map((cell) => cell.textContent.replace(/\\s/g, '')))"
    tables = page_driver.run_script(f"return [...document.querySelectorAll('.table table')].map((table) => {cells})")
    pdf = page_driver.browser.execute_cdp_cmd("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})["data"]
    pages = ["".join(page.split()) for page in read_pdf_pages(base64.b64decode(pdf))]
    pdf_text = "".join(pages)
    assert {cell for table in tables for row in table for cell in row if cell not in pdf_text} == set()
    assert "Evaluations" in pdf_text
    # The table of each pair on each problem is closed on the screen, and spans many pages.
    continuation_pages = [page for page in pages if page.count("problem") > 35]
    assert len(continuation_pages) > 5 and all("AlgorithmOpponentProblem" in page for page in continuation_pages)
    assert page_driver.read_texts(".part") == []


def test_the_command_on_the_page_reproduces_the_runs(page_driver, tmp_path):
    directory = tmp_path / "my work"
    shutil.copytree(Path(__file__).parents[3] / "examples", directory / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "HARNESS_STORE": str(tmp_path / "store.sqlite")}

    def run_command(command, cwd):
        subprocess.run(["bash", "-c", command], cwd=cwd, env=environment, check=True, capture_output=True)
        return pd.read_csv(directory / "harness-results/runs.csv")[["algorithm", "problem", "repeat", "hv"]]

    options = "--problems zdt1 --budget 10 --repeats 1 --baselines none --jobs 1"
    expected_runs = run_command(f"harness run examples/latin_hypercube.py {options}", directory)
    page_driver.open_page(directory / "harness-results/report.html")
    (command,) = page_driver.read_texts("#provenance pre")
    shutil.rmtree(directory / "harness-results")
    pd.testing.assert_frame_equal(run_command(command, directory), expected_runs)
