import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

FIRST = "suite/scenario-0/llama-2-7b/full/single"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a report offline. No page may raise, ask for another file, or run a stack's text."""
    pages, problems = [], []

    def open_report(folder, fragment="", **options):
        page = browser.new_context(offline=True, **options).new_page()
        address = (folder / "report.html").as_uri()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.goto(address + fragment)
        pages.append(page)
        return page

    yield open_report
    assert problems == []
    for page in pages:
        assert page.locator("img").count() == 0
        page.context.close()


def test_opens_on_the_answer_even_without_scripts(visit, small):
    page = visit(small, java_script_enabled=False)
    expect(page.locator("#conclusion")).to_have_text("Defects found.")
    expect(page.locator(".defect summary")).to_be_in_viewport()
    expect(page.locator(".defect")).to_contain_text(
        "Losses are never divided. 2 cases · transformers 4.46.3, 4.47.0"
    )
    for words in ("nothing about CUDA", "tiny models", "float64 reference", "the stack has no peft"):
        expect(page.locator("#uncovered")).to_contain_text(words)
    expect(page.locator(".listing")).to_contain_text("no longer needed on this stack · transformers 4.48.0")


def test_opens_on_defects_by_release_newest_first(visit, small):
    page = visit(small, viewport={"width": 1440, "height": 900})
    expect(page.locator("#spans thead th")).to_contain_text(["Defect", "4.48.0", "4.47.0", "4.46.3"])
    expect(page.locator("#spans tbody td")).to_have_text(["✓", "1/2", "1/2"])
    expect(page.locator("#spans")).to_be_in_viewport(ratio=1)
    page.select_option("[name=method]", "full tuning")
    expect(page.locator("#advice code")).to_have_text("transformers==4.48.0 torch==2.5.1")


def test_shows_only_what_affects_the_chosen_job(visit, failing_with_lora):
    page = visit(failing_with_lora)
    page.select_option("[name=method]", "full tuning")
    page.reload()
    expect(page.locator("#spans tbody tr")).to_have_count(0)
    page.select_option("[name=method]", "LoRA")
    expect(page.locator("#spans tbody tr")).to_have_count(1)


@pytest.mark.parametrize(
    ("pasted", "says", "defects"),
    [
        (
            "secret @ file:///home/me\r\nTransformers==4.48.0\r\ntorch==2.5.1+cu124",
            "Your versions were tested.",
            0,
        ),
        ("transformers 4.47.0\ntorch 2.6.0", "not with your torch 2.6.0 (tested: 2.5.1)", 1),
        ('[[package]]\nname = "transformers"\nversion = "4.47.0"\n', "Your versions were tested", 1),
        ("transformers==4.47.1", "4.47.1 was not tested", 1),
        ("transformers==4.47.0  # try transformers==4.48.0", "tested, with torch 2.5.1 for those", 1),
        ("transformers==4.48\ntrl @ git+https://secret.example/trl", "not with your trl from source", 0),
        ("transformers==4.48.0+patched", "4.48.0+patched was not tested", 0),
        ("transformers==4.48.0rc1", "Shown are those of 4.47.0 and 4.48.0", 1),
        ("transformers==4.48.*", "no release of transformers", 1),
        ("transformers==4.47.0; os_name == 'posix'\ntransformers==4.48.0", "4.47.0 or 4.48.0", 1),
        ("numpy==2.0", "no release of transformers", 1),
    ],
)
def test_reads_pasted_versions(visit, small, pasted, says, defects):
    page = visit(small)
    page.fill("[name=freeze]", pasted)
    expect(page.locator("#advice")).to_contain_text(says)
    expect(page.locator("#spans tbody tr")).to_have_count(defects)
    assert "secret" not in page.url


def test_a_defect_names_the_next_release_that_is_free_of_it_for_the_reader(visit, small):
    page = visit(small, "#pins=transformers%3D%3D4.46.3")
    expect(page.locator(".for-you")).to_contain_text("fail on transformers 4.46.3")
    expect(page.locator(".for-you")).to_contain_text("free of it is transformers 4.48.0")


@pytest.mark.parametrize(
    ("failing", "chosen", "own_scenario", "defects"),
    [
        ("qwen3/full/single", "model=qwen3", "b/b/qwen3-4b/full/single", 1),
        ("qwen3-4b/full/single", "model=qwen3", "b/b/qwen3/full/single", 1),
        ("llama-2-7b/full/ddp2", "strategy=HSDP", "b/b/llama-2-7b/full/hsdp2x2", 1),
        ("llama-2-7b/lora/zero2x2", "method=QLoRA&strategy=ZeRO+3", "b/b/llama-2-7b/qlora/zero3x2", 1),
        ("llama-2-7b/lora/single", "method=QLoRA", "a/a/llama-2-7b/qlora/single", 0),
        ("llama-2-7b/full/fsdp2x2", "strategy=DDP", "b/b/llama-2-7b/full/ddp2", 0),
    ],
)
def test_a_plainer_job_stands_in_unless_the_chosen_one_passes(
    visit, report_of, failing, chosen, own_scenario, defects
):
    cases = {f"a/a/{failing}": "not-divided", own_scenario: None}
    page = visit(report_of(cases, cases), f"#{chosen}")
    expect(page.locator("#advice")).to_contain_text("for your job")
    expect(page.locator("#spans tbody tr")).to_have_count(defects)


@pytest.mark.parametrize(("between", "mark"), [(None, "✓"), ("out-of-memory", "?"), ("times-ranks", "?")])
def test_a_release_is_free_only_if_the_case_that_would_show_it_is(visit, report_of, between, mark):
    shows, other = "a/a/llama-2-7b/full/single", "b/b/llama-2-7b/full/single"
    report = report_of(
        {shows: None, other: "not-divided"},
        {shows: between, other: None},
        {shows: "not-divided", other: None},
    )
    page = visit(report, "#pins=transformers%3D%3D4.2.0")
    expect(page.locator("#spans tbody td")).to_have_text(["1/2", mark, "1/2"])
    assert ("The older transformers 4.1.0 is" in page.locator("#answer").text_content()) == (mark == "✓")


def test_recommends_no_pins_where_nothing_trained(visit, report_of):
    cases = {"fabric/all-reduce/-/-/ddp2": None}
    expect(visit(report_of(cases, cases)).locator("#advice")).to_contain_text("no pins can be recommended")


def test_a_phone_shows_the_readers_release(visit, large):
    page = visit(large, "#pins=transformers%3D%3D4.9.0", viewport={"width": 360, "height": 900})
    expect(page.locator("#spans mark", has_text="yours")).to_be_in_viewport(ratio=1)


def test_a_defect_has_a_link_that_the_keyboard_follows(visit, small):
    page = visit(small)
    page.locator("#spans a").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".defect summary")).to_be_focused()
    assert page.url.endswith("#defect=not-divided")
    expect(visit(small, "#defect=not-divided").locator(".defect code")).to_be_in_viewport()


def test_the_matrix_reads_without_colour_and_filters(visit, small):
    page = visit(small)
    expect(page.locator("#grid tbody").nth(0).locator("td")).to_have_text(["✓ 1/1", "✗ 0/1", "✓ 1/1"])
    expect(page.locator("#grid tbody").nth(3).locator("td")).to_have_text(["\u2013", "✓ 1/1", "\u2013"])
    page.fill("[name=q]", "LORA")
    expect(page.locator("#count")).to_have_text("2 of 4 cases.")
    page.select_option("[name=show]", "unsupported")
    page.reload()
    expect(page.locator("#grid th.id")).to_have_text(["suite/scenario-3/llama-2-7b/lora/single"])


def test_compares_two_stacks(visit, small):
    page = visit(small, "#a=0&b=1")
    expect(page.locator("#count")).to_have_text("3 of 4 cases differ.")
    expect(page.locator("#packages")).to_contain_text("transformers 4.46.3 → 4.47.0")


def test_a_link_opens_one_case(visit, small):
    case = visit(small, f"#case={FIRST}&stack=1").locator("dialog")
    expect(case.locator("figcaption b")).to_have_text(["Loss by step", "Rows by step", "Error by tensor"])
    expect(case.get_by_role("img").nth(1)).to_have_accessible_name(
        "Rows by step. Observed: 4, none. Expected: 4, 2."
    )
    for words in (
        "✗ 1 > 1.0e-4",
        "✓ finishes",
        "✗ gradients </script><img",
        "? updates could not be judged. No weights were recorded.",
        "Passes with: model.",
        f"tunefork repro {FIRST} --stack 'transformers==4.47.0'",
    ):
        expect(case).to_contain_text(words)


def test_works_by_keyboard(visit, small):
    page = visit(small)
    page.locator("#grid button").first.focus()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text(FIRST)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    expect(page.locator("#grid th.id a")).to_be_focused()


def test_a_gate_opens_on_its_regressions(visit, gated):
    page = visit(gated)
    expect(page.locator("h1")).to_have_text("1 regression. 1 fix.")
    page.locator("#changes a").first.click()
    expect(page.locator("dialog")).to_contain_text("✗ fail on CPU ranks, candidate")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_fits_a_phone_and_has_contrast(visit, small, scheme):
    page = visit(
        small,
        f"#q=scenario-0&case={FIRST}&stack=1",
        viewport={"width": 360, "height": 700},
        color_scheme=scheme,
    )
    for part in ("html", "dialog"):
        assert page.locator(part).evaluate("node => node.scrollWidth") <= 360

    def light(colour):
        red, green, blue = ((int(part) / 255) ** 2.2 for part in colour[4:-1].split(","))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    for part in ("body", "td.good", "td.bad"):
        ink, paper = map(
            light,
            page.locator(part).first.evaluate(
                "node => ['color', 'backgroundColor'].map(key => getComputedStyle(node)[key])"
            ),
        )
        assert (ink / paper if scheme == "dark" else paper / ink) > 4.5


def test_stays_small_at_30_stacks_of_2000_cases(visit, large):
    page = visit(large)
    expect(page.locator("#count")).to_have_text("2000 of 2000 cases.")
    assert page.locator("*").count() < 3000
    assert (large / "report.html").stat().st_size < 5e6
    page.fill("[name=q]", "scenario-1999")
    page.locator("#grid th.id a").click()
    expect(page.locator("dialog .chips a")).to_have_count(30)
