"""The course in Chromium, used as a student would use it."""

import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tinygrad_edu.exercises import check

ANSWER = "def double(x):\n    return 2 * x\n"
READ_STORED = """async (name) => {
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
    const stores = await indexedDB.databases();
    const database = await result(indexedDB.open(stores.find((each) => each.name.includes("Storage")).name));
    const file = await result(database.transaction("files").objectStore("files").get(name));
    database.close();
    return file?.content;
}"""


def saved(page, name, is_wanted):
    """The file as the browser has stored it, once it is as wanted."""
    for _ in range(900):
        if (content := page.evaluate(READ_STORED, name)) and is_wanted(content):
            return content
        page.wait_for_timeout(1000)
    pytest.fail(f"{name} stayed as {content}")


def open_notebook(page, host, name):
    page.goto(f"{host.url}course/lab/index.html?path={name}")
    wait_for_notebook(page, name)


def wait_for_notebook(page, name):
    expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text(name)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("Python (Pyodide) | Idle")


def run_cell(page, text):
    """Run the cell that has this text, and return its output area."""
    cell = page.locator(".jp-Notebook:visible .jp-CodeCell", has=page.locator(".cm-content", has_text=text))
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")
    return cell.locator(".jp-OutputArea")


def type_to_pdb(output, command, answer):
    (box := output.locator("input.jp-Stdin-input").element_handle()).fill(command)
    box.press("Enter")
    box.wait_for_element_state("hidden")
    expect(output).to_contain_text(answer)


def test_a_notebook_draws_takes_pdb_commands_and_goes_on_without_plots(page, host):
    open_notebook(page, host, "week01_tools.ipynb")
    output = run_cell(page, "points.csv")
    expect(output).to_contain_text("points: ['x,y', '1,2']")
    expect(output.locator("img, svg").first).to_be_visible()

    frame = run_cell(page, "interactive").frame_locator("iframe")
    expect(frame.locator("svg").first).to_contain_text("Sin")

    output = run_cell(page, "break_at")
    expect(output).to_contain_text(re.compile(r"break_at: Sin, made at <cell \d>:2"))
    type_to_pdb(output, "step", "# step in here")
    type_to_pdb(output, "step", "def backward")
    type_to_pdb(output, "p float(grad) + 0.25", "5.25")
    type_to_pdb(output, "continue", "the pass is over")

    output = run_cell(page, "breakpoint()")
    type_to_pdb(output, "p doubled * 7", "42.0")
    type_to_pdb(output, "continue", "the cell is over")

    output = run_cell(page, "plt.subplots")
    expect(output).to_contain_text("past the plot")
    assert output.inner_text().count("Plots are left out") == 1

    output = run_cell(page, "!pip install")
    expect(output).to_contain_text(re.compile("past the commands|Error"))
    for words in ("a browser has no shell", "not started", "past the commands: ['run.json']"):
        assert words in output.inner_text()


def test_work_is_graded_outlasts_a_reload_and_can_be_handed_in(page, host, tmp_path):
    page.goto(f"{host.url}course/lab/index.html?path=week01z_double.py")
    editor = page.locator(".jp-FileEditor .cm-content")
    expect(editor).to_contain_text("raise NotImplementedError")
    editor.click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(ANSWER)
    saved(page, "week01z_double.py", lambda text: text == ANSWER)  # with no Ctrl+S
    page.wait_for_url("**/*path=week01z_double.py")
    page.reload()
    expect(editor).to_contain_text("return 2 * x")

    page.goto(host.url)
    page.get_by_role("link", name="The course").click()
    wait_for_notebook(page, "start.ipynb")
    expect(run_cell(page, "check(week=1)")).to_contain_text(re.compile(r"passed\s*week01z_double"))

    with page.expect_download() as download:
        run_cell(page, "hand_in(").get_by_role("link", name="Download my_work.zip").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    assert (tmp_path / "week01z_double.py").read_text() == ANSWER
    assert re.search(r"passed\s*week01z_double", str(check("1z", folder=tmp_path)))


def test_on_a_phone_the_notebook_has_the_width(new_page, host):
    page = new_page(viewport={"width": 375, "height": 667}, is_mobile=True, has_touch=True)
    page.goto(f"{host.url}course/lab/index.html?path=start.ipynb")
    page.wait_for_function("document.querySelector('.jp-Notebook')?.clientWidth > 280")


def test_a_lesson_runs_to_its_end(page, host):
    open_notebook(page, host, "week01_regression.ipynb")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Run All Cells", exact=True).click()

    def code(notebook):
        return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]

    def errors(notebook):
        return [each for cell in code(notebook) for each in cell["outputs"] if each["output_type"] == "error"]

    lesson = saved(
        page, "week01_regression.ipynb", lambda each: errors(each) or code(each)[-1]["execution_count"]
    )
    assert errors(lesson) == [] and len(code(lesson)) > 3
    assert str(lesson).count("Plots are left out") == 1


def test_no_solution_or_hidden_check_of_a_teachers_is_in_the_site_nor_any_path(site):
    private = [b"secret_solution", b"secret_hidden", bytes(Path(__file__).parent), bytes(site)]
    for path in filter(Path.is_file, site.rglob("*")):
        contents = [path.read_bytes()]
        if path.suffix == ".whl":
            contents = map((wheel := zipfile.ZipFile(path)).read, wheel.namelist())
        assert not any(words in each for each in contents for words in private), path
