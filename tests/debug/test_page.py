"""The stepping page in Chromium, used as a reader would use it."""

import shutil

import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn

pytest.importorskip("pygraphviz")
playwright = pytest.importorskip("playwright.sync_api")


@pytest.fixture(scope="module")
def browser():
    if not (
        path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    ):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic"]
        yield (chromium := driver.chromium.launch(executable_path=path, args=flags))
        chromium.close()


@pytest.fixture
def show(browser, tmp_path):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", errors.append)

    def opened(html, address=""):
        (tmp_path / "graph.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "graph.html").as_uri() + address)
        return page

    yield opened
    page.close()
    assert errors == []


def small():
    x, w = tg.tensor([[1.0, 2.0], [3.0, 4.0]]), tg.tensor([0.5, -1.0], requires_grad=True)
    h = w * x  # </script><script>window.ran = 1</script>
    loss = (h.relu() + h**2).sum()
    drawing = debug.draw(loss)
    loss.backward()  # the drawing must not depend on what this frees
    return drawing


def state(page):
    """The pass, the step's number and the lit box."""
    number = int(page.locator("#position").inner_text().split()[1])
    assert page.locator("#slider").input_value() == str(number - 1)
    lit = page.locator(".node.current text").first.text_content()
    return page.locator('[aria-pressed="true"]').inner_text(), number, lit


def visible(page):
    return page.locator("svg text").evaluate_all(
        "texts => texts.filter(text => getComputedStyle(text).visibility === 'visible').map(text => text.textContent)"
    )


def test_keys_buttons_and_boxes_step_through_both_passes(show):
    page = show(small().html)
    assert state(page) == ("Backward", 1, "Sum")
    for key, expected in [
        ("ArrowRight", ("Backward", 2, "Add")),
        ("PageDown", ("Backward", 3, "Pow")),
        ("Space", ("Backward", 4, "Relu")),
        ("PageUp", ("Backward", 3, "Pow")),
        ("End", ("Backward", 6, "w")),
        ("ArrowRight", ("Backward", 6, "w")),
        ("Home", ("Backward", 1, "Sum")),
        ("ArrowLeft", ("Forward", 5, "Sum")),
        ("Home", ("Forward", 1, "Mul")),
    ]:
        page.keyboard.press(key)
        assert state(page) == expected
    assert "h = [[0.5, -2], [1.5, -4]]" in visible(page)
    assert not any(text.startswith(("grad", "loss")) for text in visible(page))
    page.click("#next")
    page.keyboard.press("Space")  # a clicker, after the mouse has left a button in focus
    assert state(page) == ("Forward", 3, "Pow")
    page.click("#backward")
    page.locator(".node", has_text="Mul").click()
    assert state(page) == ("Backward", 5, "Mul") and page.locator(".node.done").count() == 4
    assert "grad [[2, -4], [4, -8]]" in visible(page) and "grad [14, -40]" not in visible(page)
    panel = page.inner_text("main")
    assert "grad_w = grad_h * x" in panel and "</script><script>window.ran" in panel
    assert page.evaluate("window.ran") is None
    page.locator(".node", has_text="Add").focus()
    page.keyboard.press("Enter")
    assert state(page) == ("Backward", 2, "Add")


def test_the_address_and_the_step_agree(show):
    def agree(address, phase, number):
        page.wait_for_function(
            "([hash, text]) => location.hash === hash && position.textContent.startsWith(text)",
            arg=[address, f"Step {number} "],
        )
        assert state(page)[:2] == (phase, number)

    page = show(small().html, "#5")
    agree("#5", "Backward", 5)
    page.keyboard.press("ArrowRight")
    page.reload()
    agree("#6", "Backward", 6)
    page.evaluate("location.hash = '#f2'")
    agree("#f2", "Forward", 2)
    page.go_back()
    agree("#6", "Backward", 6)
    page.locator(".node", has_text="Pow").click()
    agree("#3", "Backward", 3)
    page.go_back()
    agree("#6", "Backward", 6)
    for wrong, right in (("#0", 1), ("#99", 6), ("#what", 6)):
        page.evaluate("hash => location.hash = hash", wrong)
        agree(f"#{right}", "Backward", right)


def test_a_nan_is_announced_marked_and_jumped_to(show):
    w = tg.tensor([1.0, 2.0], requires_grad=True)
    page = show(debug.draw(((w - 1.5).log() + w).sum()).html)
    assert "Log gives NaN for -0.5" in page.inner_text("#trouble") and state(page) == ("Forward", 2, "Log")
    page.click("#backward")
    assert page.locator(".node.spoiled").count() == 3 and "Log" in page.locator(".first-bad").text_content()
    page.click("#trouble")
    assert state(page) == ("Forward", 2, "Log")


def test_folds_open_and_steps_can_be_searched_and_zoomed(show):
    model = nn.Sequential(*[nn.Sequential(nn.Linear(2, 2), nn.Tanh()) for _ in range(6)])
    page = show(debug.draw(model(tg.ones(1, 2)).sum(), max_boxes=8).html)
    page.locator(".node.opens").nth(2).click()
    assert (
        state(page)[2] == "Tanh" and "2.0.weight" in visible(page) and "in layer 2.1" in page.inner_text("h1")
    )
    page.keyboard.press("Escape")
    assert state(page)[2] == "2" and "2.0.weight" not in visible(page)

    page.keyboard.press("/")
    page.keyboard.type("0.bias 4.")
    page.keyboard.press("Enter")
    assert page.inner_text("h1") == "4.0.bias, a leaf, [2]" and not page.is_visible("dialog")

    before = page.locator("svg").bounding_box()
    page.click("#larger")
    assert page.locator("svg").bounding_box()["width"] == pytest.approx(1.25 * before["width"], rel=0.01)
    page.click("#fit")
    assert page.locator("#picture").evaluate("pane => pane.scrollHeight === pane.clientHeight")


def test_it_fills_a_projector_fits_a_phone_and_turns_dark(show):
    page = show(small().html, "#5")
    size, overflow = page.locator("main").evaluate(
        "e => [parseFloat(e.style.fontSize), e.scrollHeight - e.clientHeight]"
    )
    assert size >= 18 and overflow == 0
    background = "getComputedStyle(document.body).backgroundColor"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) == "rgb(15, 21, 34)"
    page.click("#theme")
    assert page.evaluate(background) == "rgb(255, 255, 255)"

    page.set_viewport_size({"width": 320, "height": 640})
    wide = debug.draw(tg.randn(2, 12, requires_grad=True).exp())
    page = show(wide.html)
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    lines = page.locator(".matrix").evaluate_all(
        "all => all.map(e => e.clientHeight / parseFloat(getComputedStyle(e).lineHeight))"
    )
    assert lines and all(round(count) == 2 for count in lines)


def test_it_works_in_a_notebooks_sandboxed_frame(show):
    page = show(small().interactive()._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#next").click()
    frame.locator("#find").click()
    frame.locator("#matches button", has_text="Backward 5").click()
    assert state(frame) == ("Backward", 5, "Mul") and "#" not in page.url
