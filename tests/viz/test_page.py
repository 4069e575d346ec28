"""The step-by-step page, in a real browser."""

import shutil

import numpy as np
import pytest

import minigrad as mg
from tests.helpers import close, leaf
from tests.viz.graphs import AWKWARD, NAMES, chain, logistic, mlp, y

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
FORWARD, BACKWARD = 10, 12  # the logistic loss has ten operations, and one node used twice


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip("no Chromium or Chrome is on PATH")
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file. Every test also shows that it logs nothing and fetches nothing."""
    page, path = browser.new_page(), tmp_path / "page.html"
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(document, width=1200, height=800):
        path.write_text(document, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": height})
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert complaints == []
    assert requests == [path.as_uri()]


def logistic_page():
    return mg.draw(logistic()[0], names=NAMES).html()


def numbers(page, selector):
    read = "rows => rows.map(row => [...row.querySelectorAll('td')].map(td => td.dataset.value))"
    return np.array(page.locator(f"{selector} tr").evaluate_all(read), float)


def node(page, name):
    return page.locator(".node", has=page.locator(f'text[font-size="17.00"]:text-is("{name}")'))


def press(page, key, times=1):
    for _ in range(times):
        page.keyboard.press(key)


def test_stepping_both_ways_by_button_and_key(visit):
    page = visit(logistic_page())
    titles = []
    for _ in range(FORWARD + BACKWARD):
        press(page, "ArrowRight")
        titles.append(page.inner_text("#title"))
        assert page.locator(".node.lit").count() == 1
        assert page.locator(".edge.lit").count() > 0 or titles[-1] == "∂L/∂L = 1"
    assert (titles[0], titles[-1]) == ("z = X @ w", "∂L/∂w = Xᵀ @ ∂L/∂z")
    assert page.is_disabled("#next")
    assert page.locator(".edge.lit").text_content().strip() == "Xᵀ @ g"
    for title in titles[:0:-1]:
        assert page.inner_text("#title") == title
        press(page, "ArrowLeft")
    page.click("#next")
    assert page.inner_text("#title") == titles[1]
    page.click("#back")
    assert page.inner_text("#title") == titles[0]


def test_numbers_appear_on_the_picture_as_they_are_computed(visit):
    page = visit(logistic_page())
    value, gradient = (node(page, "z").get_by_text(x, exact=True) for x in ("0.32", "-0.125"))
    seen = []
    for key in ("Home", "ArrowRight", "End", "Home"):
        press(page, key)
        seen.append((value.is_visible(), gradient.is_visible()))
    assert seen == [(False, False), (True, False), (True, True), (False, False)]


def test_play_runs_and_pauses(visit):
    page = visit(logistic_page())
    page.clock.install()
    page.click("#play")
    page.clock.run_for(60_000)
    assert page.inner_text("#progress") == f"backward {BACKWARD} of {BACKWARD}"
    press(page, " ", 2)  # from the start again, and pause
    page.clock.run_for(60_000)
    assert page.inner_text("#progress") == f"forward 1 of {FORWARD}"


def test_each_step_shows_the_engines_numbers(visit):
    loss, w, p = logistic()
    page = visit(mg.draw(loss, names=NAMES).html())
    p.retain_grad()
    loss.backward()
    press(page, "End")
    assert np.array_equal(numbers(page, "#terms .contribution"), w.grad)
    press(page, "ArrowLeft")
    assert np.array_equal(numbers(page, "#terms .upstream"), p.grad)
    close(numbers(page, "#terms .local"), p.numpy() * (1 - p.numpy()))
    close(numbers(page, "#terms .contribution"), (p.numpy() - y) / 4)
    press(page, "ArrowLeft")  # the two paths meet at ŷ
    close(numbers(page, "#terms .contribution"), -y / p.numpy() / 4)
    close(numbers(page, "#terms .earlier"), (1 - y) / (1 - p.numpy()) / 4)
    assert np.array_equal(numbers(page, "#terms .total"), p.grad)


def test_a_node_opens_as_a_heat_map_or_a_table(visit):
    loss, model, _ = mlp()
    page = visit(mg.draw(loss).html())
    loss.backward()
    for name, parameter in model.named_parameters():
        node(page, name).click()
        close(numbers(page, "#inspector .value").reshape(parameter.shape), parameter.numpy(), 0)
        close(numbers(page, "#inspector .gradient").reshape(parameter.shape), parameter.grad, 0)
        press(page, "Escape")
    node(page, "layers.0.weight").click()
    first = page.locator("#inspector .value td").first
    assert first.inner_text() == "" and "background" in first.get_attribute("style")
    page.uncheck("#heat")
    assert first.inner_text() == f"{model.layers[0].weight.numpy()[0, 0]:.4g}"


def test_the_quiz_hides_a_gradient_until_it_is_guessed(visit):
    page = visit(logistic_page())
    page.check("#quiz")
    press(page, "End")
    assert page.inner_text("#title") == "∂L/∂t₇ = ∂L/∂L · (−1)"
    on_picture = node(page, "t₇").get_by_text("-1", exact=True)
    node(page, "t₇").click()
    assert page.locator("#terms .contribution td, #inspector .gradient td").count() == 0
    assert page.is_disabled("#next") and not on_picture.is_visible()

    def guess(text):
        page.fill("#guess", text)
        press(page, "Enter")
        return page.inner_text("#verdict")

    assert guess("").startswith("Enter a number") and page.is_disabled("#next")
    assert guess("3") == "Not 3: it is -1."
    assert on_picture.is_visible() and numbers(page, "#terms .contribution") == -1
    press(page, "ArrowRight")
    assert guess("-1/4") == "Right: it is -0.25."


def test_a_clicker_steps_and_the_keyboard_leaves_an_open_question(visit):
    page = visit(mg.draw(leaf(2.0) * 3).html())
    press(page, "Q")
    press(page, "PageDown", 3)
    assert page.is_visible("#question")
    press(page, "PageUp")
    assert page.inner_text("#title") == "∂L/∂L = 1"
    press(page, "PageDown")
    press(page, "q")
    assert page.is_hidden("#question") and numbers(page, "#terms .contribution") == 3


def test_zero_is_right_where_only_rounding_is_left(visit):
    page = visit(mg.draw(leaf(1.0) * np.array([0.1, 0.2, -0.3])).html())
    press(page, "End")
    assert 0 < numbers(page, "#terms .contribution") < 1e-16
    press(page, "q")
    press(page, "0")
    press(page, "Enter")
    assert page.inner_text("#verdict").startswith("Right")


def test_the_text_grows_with_a_projector(visit):
    page = visit(logistic_page(), width=1920, height=1080)
    press(page, "End")
    assert page.locator("#terms td").first.bounding_box()["height"] > 30


def test_zoom_and_pan(visit):
    page = visit(logistic_page())
    box = node(page, "ŷ").bounding_box
    start = box()
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] + 60, start["y"] + 50)
    page.mouse.up()
    assert (box()["x"], box()["y"]) == pytest.approx((start["x"] + 40, start["y"] + 30), abs=1)
    page.click("#zoom-in")
    assert box()["width"] == pytest.approx(1.25 * start["width"], rel=0.02)
    press(page, "0")
    assert box() == pytest.approx(start)
    assert page.is_hidden("#inspector"), "a drag is not a click"
    page.mouse.move(300, 300)
    page.mouse.down(button="right")
    page.mouse.move(400, 400)
    assert box() == pytest.approx(start)


def test_a_phone_shows_each_step_legibly(visit):
    page = visit(mg.draw(mlp()[0]).html(), width=360, height=640)
    while page.is_enabled("#next"):
        page.evaluate("document.getElementById('step').scrollTop = 100")
        page.click("#next")
        assert page.evaluate("document.getElementById('step').scrollTop") == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("document.getElementById('step').scrollWidth") <= 360
        lit = page.locator(".node.lit").bounding_box()
        assert 0 <= lit["x"] <= 360 - lit["width"] and lit["width"] > 70


def test_names_stay_text(visit):
    document = mg.draw(sum(leaf(1.0, name=name) for name in AWKWARD)).html()
    assert "</script><b>" not in document and "<a> <b>" not in document
    page = visit(document)
    titles = []
    for _ in AWKWARD:
        press(page, "ArrowRight")
        titles.append(page.inner_text("#title"))
    assert all(name in title for name, title in zip(AWKWARD, titles, strict=True))
    assert page.locator("b, a").count() == 0


@np.errstate(all="ignore")
def test_a_summarised_graph_with_a_nan_plays_to_the_end(visit):
    page = visit(mg.draw(chain(500, np.sqrt(leaf([-1.0, 4.0], name="x")))).html())
    press(page, "End")
    assert page.locator("#terms .contribution td").all_inner_texts() == ["NaN", "0.25"]


def test_it_works_inside_a_notebook(visit):
    cell = mg.draw(logistic()[0], names=NAMES).page()._repr_html_()
    page = visit(f'<meta charset="utf-8"><link rel="icon" href="data:,">{cell}{cell}')
    first, second = (page.frame_locator("iframe").nth(i) for i in range(2))
    second.locator("#next").click()
    assert second.locator("#title").inner_text() == "z = X @ w"
    assert first.locator("#back").is_disabled()
