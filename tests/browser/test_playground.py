"""The playground in Chromium, used as a student would use it."""

import io
import re
import zipfile

from playwright.sync_api import expect

from tinygrad_edu.site.front_page import examples

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PLOTS = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\nprint('past the plot')\n"


def write(page, code):
    page.locator(".cm-content").focus()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(code)


def finished(page):
    expect(page.locator("#status")).to_have_text(re.compile("Finished|Python (stopped|could not)"))
    assert "Finished" in page.inner_text("#status"), page.text_content("#output")
    return page.locator("#output")


def run(page, code=None):
    if code:
        write(page, code)
    page.keyboard.press("Control+Enter")
    return finished(page)


def wheel(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_it_opens_on_a_result_and_each_example_runs(page, host):
    page.goto(host.url)
    expect(finished(page)).to_contain_text("w.grad tensor(-1.6921)")
    assert sum(host.sent.values()) < 21e6 and host.stand_in.asked == []

    for example in examples():
        page.select_option("#menu", label=example["title"])
        output = run(page)
        expect(page.frame_locator("#page iframe").locator("svg").first).to_be_visible()
        assert output.locator(".problem.error").count() == 0
        assert output.locator(".problem.warning").count() == (example["group"] == "Find the bug")
    expect(output).to_contain_text("Log gave -inf for 0")
    expect(page.locator(".cm-line", has=page.locator(".cm-lintRange-warning"))).to_contain_text(
        "torch.log(p)"
    )


def test_errors_are_shown_at_their_line_and_no_run_affects_the_next(page, host):
    page.goto(host.url)
    finished(page)
    output = run(
        page, f"import torch\ntorch.set_grad_enabled(False)\nprint({MARKUP!r})\nraise KeyError({MARKUP!r})\n"
    )
    expect(output.locator("pre").first).to_have_text(MARKUP)
    expect(output.locator(".error")).to_contain_text("KeyError at line 4")
    assert output.locator("img, b").count() == 0
    expect(page.locator(".cm-line", has=page.locator(".cm-lintRange-error"))).to_contain_text("raise")

    output = run(
        page, "import torch, tqdm\nfor _ in tqdm.trange(3): pass\nprint('grad', torch.is_grad_enabled())\n"
    )
    expect(output).to_contain_text("grad True")
    assert output.locator(".problem").count() == 0
    expect(run(page, "import js\nprint('stores', hasattr(js, 'indexedDB'))\n")).to_contain_text(
        "stores False"
    )
    deep = "import torch\ny = torch.ones(1, requires_grad=True)\nfor _ in range(30000): y = -y\ndel y\nprint('freed')\n"
    expect(run(page, deep)).to_contain_text("freed")

    write(
        page, "import torch\nclass Net(torch.nn.Module):\n  def forward(self, x): return self(x)\nNet()(1)\n"
    )
    page.keyboard.press("Control+Enter")
    expect(output).to_contain_text("RecursionError at line 3")

    write(page, "while True: print('again and again')\n")
    page.keyboard.press("Control+Enter")
    expect(output).to_contain_text("Earlier output is left out")
    page.click("#stop")
    expect(output).to_contain_text("[Stopped]")
    expect(run(page, "print(6 * 7)\n")).to_have_text("42")


def test_code_outlasts_a_reload_and_a_link_waits_for_run(page, new_page, host):
    page.goto(host.url)
    write(page, "print('größe', 6 * 7)\n")
    page.reload()
    expect(page.locator(".cm-content")).to_contain_text("größe")
    page.click("#share")
    link = page.locator("#notice input").input_value()
    page.close()

    friend = new_page()
    friend.goto(host.url)
    write(friend, "mine = 1\n")
    friend.goto(link[:-6])
    expect(friend.locator("#notice")).to_contain_text("cut short")
    friend.goto("about:blank")
    friend.goto(link)
    expect(friend.locator(".cm-content")).to_contain_text("größe")
    for _ in range(2):
        expect(friend.locator("#status")).to_have_text("Ready")
        assert friend.inner_text("#output") == ""
        friend.reload()
    expect(run(friend)).to_have_text("größe 42")
    friend.select_option("#menu", index=0)
    expect(friend.locator(".cm-content")).to_have_text("mine = 1")


def test_it_fits_a_phone_and_needs_no_mouse(new_page, host):
    page = new_page(viewport={"width": 375, "height": 667}, is_mobile=True, has_touch=True)
    page.goto(host.url)
    finished(page)
    page.tap("#run")
    expect(finished(page)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    page.focus("#menu")
    reached = []
    while "IFRAME" not in reached and len(reached) < 20:
        page.keyboard.press("Escape")
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.id || document.activeElement.tagName"))
    assert {"run", "reset", "share", "A", "DIV", "output", "IFRAME"} <= set(reached)


def test_a_missing_file_is_reported_and_run_tries_again(page, host):
    host.missing = (".wasm",)
    page.goto(host.url)
    expect(page.locator("#output")).to_contain_text("Python could not be loaded")
    host.missing = ()
    expect(run(page)).to_contain_text("w.grad")


def test_without_the_distribution_it_says_so_once_and_goes_on(page, host):
    page.goto(host.url)
    finished(page)
    output = run(page, PLOTS)
    expect(output).to_contain_text(re.compile("Plots are left out.*out of reach.*past the plot", re.S))
    asked = len(host.stand_in.asked)
    expect(run(page)).to_have_text("past the plot")
    assert len(host.stand_in.asked) == asked
    expect(run(page, "from PIL import Image\n")).to_contain_text("pillow could not be fetched")


def test_matplotlib_and_pillow_are_fetched_on_first_use(page, host, site):
    numpy = zipfile.ZipFile(next(site.glob("python/numpy-*.whl")))  # it lends the stand-in a compiled module
    compiled = next(name for name in numpy.namelist() if re.search(r"/_pocketfft_umath.*\.so$", name))
    pillow = {"PIL/__init__.py": "from . import _pocketfft_umath\nPNG = b'picture'"}
    pillow["PIL/_pocketfft_umath.so"] = numpy.read(compiled)
    pyplot = (
        "import PIL\nplot = show = close = lambda *arguments: None\nget_fignums = lambda: [1]\n"
        "class figure(int):\n    def savefig(self, file, format): file.write(PIL.PNG)\n"
    )
    needed = [
        "contourpy",
        "cycler",
        "fonttools",
        "kiwisolver",
        "packaging",
        "pyparsing",
        "python-dateutil",
        "pytz",
    ]
    host.stand_in.wheels.update(dict.fromkeys(needed, wheel({})))
    host.stand_in.wheels["pillow"] = wheel(pillow)
    host.stand_in.wheels["matplotlib"] = wheel({"matplotlib/__init__.py": "", "matplotlib/pyplot.py": pyplot})
    page.goto(host.url)
    finished(page)
    expect(run(page, "import PIL\nprint(PIL.PNG)\n")).to_have_text("b'picture'")
    assert host.stand_in.asked == ["pillow"]

    output = run(page, PLOTS)
    expect(output).to_have_text("past the plot")
    expect(output.locator("img")).to_have_attribute("src", "data:image/png;base64,cGljdHVyZQ==")
    assert sorted(host.stand_in.asked) == sorted(host.stand_in.wheels)
