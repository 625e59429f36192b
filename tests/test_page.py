"""Use the report's controls in a headless browser, and check what they show against the result's tables."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import SMALL, small

import gpusom
from gpusom.api.execution import execute
from gpusom.cli.main import main
from gpusom.reports import page as page_module
from gpusom.reports import page_data
from gpusom.settings.plan import Plan, Study

pytestmark = pytest.mark.slow

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
PHONE = {"viewport": {"width": 380, "height": 760}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
GRID = {
    "stimuli.noise": [0, 0.1, 0.2, 0.4],
    "game.radius": [0, 1, 2],
    "game.ties": ["random", "oldest"],
    "seed": [0, 1],
}
ODD = ["<b>bold</b>", "</script><img src=x>", "a &amp; b", "$x^$ %{x}", "红色", "أحمر", "1e3", "2020-01-01"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET.split(), "--disable-sync"])


class Report:
    def __init__(self, page):
        self.page = page

    def wait(self):
        self.page.wait_for_selector("main[aria-busy=false]")

    def choose(self, **values):
        for name, value in values.items():
            self.page.select_option(f"#{name.replace('_', '-')}", value)
            self.wait()

    def click(self, selector):
        self.page.click(selector)
        self.wait()

    def text(self, selector):
        return without_marks(self.page.inner_text(selector))

    def texts(self, selector):
        return list(map(without_marks, self.page.locator(selector).all_text_contents()))

    def traces(self, chart, name=None):
        traces = self.page.evaluate(f"document.getElementById('{chart}-chart').data")
        return [trace for trace in traces if trace.get("name") == name]

    def table(self, place="#table"):
        """The rows in sight."""
        rows = self.page.eval_on_selector_all(
            f"{place} tr", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
        )
        return pd.DataFrame(rows[1:], columns=list(map(without_marks, rows[0])))

    def whole_table(self):
        pages = [self.table()]
        while (following := self.page.locator("#table button:text-is('Next')")).is_enabled():
            following.click()
            pages.append(self.table())
        return pd.concat(pages, ignore_index=True)

    def sort_by(self, name):
        self.page.locator("#table th").nth(list(self.table()).index(name)).locator("button").click()

    def centre_of(self, selector, number):
        mark = self.page.locator(selector).nth(number)
        mark.evaluate("mark => mark.scrollIntoView({block: 'center', inline: 'center'})")
        box = mark.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def open_report(browser):
    """Every test also shows that its page raises no error, and requests nothing but itself."""
    contexts = []
    faults = []

    def open_it(folder, device=DESKTOP):
        contexts.append(browser.new_context(**device, offline=True))
        page = contexts[-1].new_page()
        address = (folder / "report.html").as_uri()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda sent: sent.url == address or sent.url.startswith("blob:") or faults.append(sent.url))
        page.goto(address)
        report = Report(page)
        report.wait()
        return report

    yield open_it
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def result(browser, tmp_path_factory):
    return gpusom.sweep(small({"measures.curves": ["coherence"]}), GRID, out=tmp_path_factory.mktemp("grid"))


@pytest.fixture
def report(open_report, result):
    return open_report(result.folder)


@pytest.fixture
def only_the_page(monkeypatch):
    monkeypatch.setattr(page_module, "exhibits", lambda *_: ())


def without_marks(text):
    return re.sub("[\u200b\u2068\u2069]", "", text)


def numbers_in(text):
    return [float(number.replace(",", "")) for number in re.findall(r"-?\d[\d,]*\.?\d*", text.replace("95%", ""))]


def assert_tells_of(text, row, measure):
    name, value = text.split("\n")
    assert name.startswith(f"Point {int(row['point'])}: ")
    expected = [row[measure], row[f"{measure}_low"], row[f"{measure}_high"]]
    assert numbers_in(value) == pytest.approx(expected, abs=0.00051)


def assert_curve_is(report, rows, measure):
    (line,) = report.traces("curves", "mean")
    (band,) = report.traces("curves", "band")
    assert line["x"] == rows["game"].tolist() and line["y"] == pytest.approx(rows[measure].tolist())
    assert band["y"][:-1] == pytest.approx([*rows[f"{measure}_high"], *rows[f"{measure}_low"][::-1]], abs=1e-6)


def test_the_table_sorts_and_filters_all_rows(report, result):
    summary = result.summary
    report.sort_by("cs")
    shown = report.whole_table()
    expected = summary.sort_values("cs", ascending=False, kind="stable")
    assert shown["point"].astype(int).tolist() == expected["point"].tolist() and len(shown) == 48
    assert shown["game.ties"].tolist() == expected["game.ties"].tolist()
    cells = np.array(list(map(numbers_in, shown["cs"])))
    assert cells == pytest.approx(np.c_[expected["cs"], expected["cs_high"] - expected["cs"]], abs=0.00051)
    report.sort_by("cs")
    assert int(report.table()["point"][0]) == summary["cs"].idxmin()

    report.click("#filter summary")
    report.click("fieldset:has-text('game.ties') label:has-text('oldest')")
    report.page.fill("[aria-label='cs from']", "0.901")
    report.page.keyboard.press("Enter")
    report.wait()
    passing = summary[(summary["game.ties"] == "oldest") & (summary["cs"] >= 0.901)]
    assert sorted(report.table()["point"].astype(int)) == passing["point"].tolist() and 0 < len(passing) < 24
    assert report.text("#filter-count") == f"{len(passing)} of 48 points"
    assert len(list(filter(None, report.texts(".heatmap-label text")))) == len(passing)
    report.page.fill("[aria-label='cs from']", "2")
    report.page.keyboard.press("Enter")
    assert report.text("#final-note") == "No point passes the filter."
    report.click("#reset")
    assert report.text("#filter-count") == "all 48 points"
    report.click("#all-measures")
    assert set(result.measures) <= set(report.table())


def test_a_cell_gives_its_value_its_interval_and_its_curve(report, result):
    report.choose(measure="coherence", x="game.radius", y="stimuli.noise")
    assert report.text("#meaning") == "How often two different agents say the same word for a topic."
    # Panels, then rows, then columns. The ties are in the order in which they were given.
    order = ["game.ties", "seed", "stimuli.noise", "game.radius"]
    cells = result.summary.sort_values(order, ascending=[False, True, True, True])
    numbers = list(map(float, report.texts(".heatmap-label text")))
    assert numbers == pytest.approx(cells["coherence"].tolist(), abs=0.0051)
    row = cells.iloc[31]
    x, y = report.centre_of(".heatmap-label text", 31)
    report.page.mouse.move(x, y)
    report.page.wait_for_selector("#tip")
    assert_tells_of(report.text("#tip"), row, "coherence")
    report.page.mouse.click(x, y)
    report.wait()
    assert_tells_of(report.text("#readout"), row, "coherence")
    assert_curve_is(report, result.curves[result.curves["point"] == row["point"]], "coherence")

    report.choose(by=":none")
    (heat,) = report.traces("final")
    means = result.summary.groupby(["stimuli.noise", "game.radius"])["coherence"].mean().unstack()
    assert np.array(heat["z"]) == pytest.approx(means.to_numpy())
    assert "Averaged over game.ties, seed" in report.text("#final-note")


def test_lines_dots_and_a_ticked_row(report, result):
    summary = result.summary
    report.choose(measure="synonymy", kind="lines", x="game.radius", by="game.ties")
    means = summary.groupby(["game.ties", "game.radius"], sort=False)["synonymy"].mean().unstack()
    assert report.texts("#final-legend li") == ["ties=random", "ties=oldest"]
    for line, ties in zip(report.traces("final", "mean"), GRID["game.ties"], strict=True):
        assert line["x"] == [0, 1, 2] and line["y"] == pytest.approx(means.loc[ties].tolist())
    report.choose(kind="dots")
    (dots,) = report.traces("final", "mean")
    assert dots["x"] == summary["synonymy"].tolist()
    assert dots["error_x"]["array"] == pytest.approx((summary["synonymy_high"] - summary["synonymy"]).tolist())

    report.click("[aria-label='Choose point 17']")
    assert "measured only at the end" in report.text("#curves-note")
    assert_curve_is(report, result.curves.query("point == 17"), "cs")
    listed = dict(zip(report.texts("#point-measures th"), report.texts("#point-measures th + td"), strict=True))
    assert numbers_in(listed["polysemy"])[0] == pytest.approx(summary["polysemy"][17], abs=0.00051)
    alone = gpusom.run(result.plan.points[17].replace({"out": None})).maps
    assert report.texts("#map-pair text") == list(filter(None, alone["word"]))
    report.choose(map_point="0")
    assert (
        report.texts("#map-pair text") == list(filter(None, result.maps["word"])) != list(filter(None, alone["word"]))
    )


def test_on_a_phone(open_report, result):
    report = open_report(result.folder, PHONE)
    changed = report.texts("#settings > table th")
    assert changed[:4] == list(GRID) and set(changed[4:]) == {*SMALL, "measures.curves"} - {"device"}
    assert list(report.table())[1:3] == ["point", "cs"]
    assert report.page.evaluate("document.documentElement.scrollWidth") == 380
    for frame in ("#final .wide", "#map-pair .wide"):
        assert report.page.eval_on_selector(frame, "frame => frame.scrollWidth <= frame.clientWidth")
    sizes = report.page.eval_on_selector_all(
        "svg text", "all => all.map(t => parseFloat(getComputedStyle(t).fontSize))"
    )
    assert min(sizes) >= 10
    report.page.touchscreen.tap(*report.centre_of(".heatmap-label text", 5))
    report.page.wait_for_selector("#readout")
    point = int(numbers_in(report.text("#readout"))[0])
    assert_tells_of(report.text("#readout"), result.summary.iloc[point], "cs")


def test_a_continuous_design_gets_a_scatter_plot(open_report, tmp_path, only_the_page):
    design = pd.DataFrame(np.random.default_rng(0).random((30, 2)), columns=["game.radius", "stimuli.noise"])
    summary = gpusom.sweep(small(), points=design, out=tmp_path).summary
    report = open_report(tmp_path)
    assert report.page.input_value("#kind") == "scatter"
    report.choose(x="stimuli.noise", by="synonymy", measure="coherence")
    (dots,) = report.traces("final", "mean")
    assert dots["x"] == pytest.approx(design["stimuli.noise"].tolist()) and dots["y"] == summary["coherence"].tolist()
    assert dots["marker"]["color"] == summary["synonymy"].tolist()
    report.choose(by=":none")
    report.page.mouse.click(*report.centre_of("#final-chart .point", 7))
    report.page.wait_for_selector("#readout")
    assert_tells_of(report.text("#readout"), summary.iloc[7], "coherence")
    report.choose(kind="heat")
    assert "a cell is a range" in report.text("#final-note")


def test_thousands_of_dots_are_drawn_and_can_be_read(open_report, result, tmp_path, only_the_page):
    count = 2400
    design = dict(zip(["a", "b"], np.random.default_rng(0).random((2, count)), strict=True))
    summary = result.summary.sample(count, replace=True, random_state=0, ignore_index=True).drop(columns=list(GRID))
    summary = summary.assign(point=range(count), **design)
    summary.loc[0, ["cs", "cs_low", "cs_high"]] = [0.1, 0.05, 0.15]  # far from all others
    plan = Plan([result.plan.base] * count, {key: column.tolist() for key, column in design.items()})
    nothing = {"curves": result.curves[["point", "game"]][:0], "maps": pd.DataFrame(), "point_maps": pd.DataFrame()}
    page_module.write_report(replace(result, plan=plan, summary=summary, **nothing), tmp_path)
    report = open_report(tmp_path)
    paths = report.page.eval_on_selector_all(
        "#final-chart .shapelayer path", "all => all.map(p => p.getAttribute('d'))"
    )
    dots = np.array(re.findall(r"M([\d.]+),([\d.]+)", "".join(paths)), float)
    assert len(dots) == count and np.corrcoef(np.sort(dots[:, 1]), np.sort(-summary["cs"]))[0, 1] > 0.9999
    report.centre_of("#final-chart", 0)
    box = report.page.locator("#final-chart").bounding_box()
    report.page.mouse.click(*dots[dots[:, 1].argmax()] + (box["x"], box["y"]))
    report.page.wait_for_selector("#readout")
    assert_tells_of(report.text("#readout"), summary.iloc[0], "cs")


def test_users_text_stays_text(open_report, tmp_path):
    lexicon = pd.DataFrame({"agent": 0, "word": ["<i>", "红", "أحمر"], "r": [0, 1, 0], "g": [0, 0, 1], "b": 0})
    base = small({"population.lexicon": lexicon, "games": 1, "out": str(tmp_path)})
    labels = [{"<u>name": text, "other": text} for text in ODD]
    execute(Plan.of([base] * len(ODD), labels, Study(title=ODD[1], about=ODD[0])))
    report = open_report(tmp_path)
    assert report.text("h1") == ODD[1] and report.page.title() == ODD[1]
    assert report.table()["<u>name"].tolist() == ODD
    assert set(lexicon["word"]) <= set(report.texts("#map-pair text"))
    for kind in ("heat", "lines", "scatter"):
        report.choose(kind=kind, x="<u>name")
        assert report.texts("#final-chart .xtick text") == ODD
        assert report.texts("#final-chart .xtitle") == ["<u>name"]
    report.choose(kind="heat")
    chart = report.page.locator("#final-chart")
    assert chart.evaluate("chart => chart._fullLayout._size.t - chart.layout.margin.t") == 0  # nothing was squeezed
    report.choose(kind="dots")
    assert report.texts("#final-chart .ytick text") == [f"{text}, {text}" for text in ODD]
    assert report.page.locator("b, u, body img").count() == 0


def test_a_page_that_is_thinned_says_so(open_report, result, tmp_path, monkeypatch, only_the_page):
    monkeypatch.setattr(page_data, "MOST_CELLS", 30 * (len(GRID) + len(result.measures)))
    monkeypatch.setattr(page_data, "MOST_CURVE_CELLS", 30 * 2 * 3)
    monkeypatch.setattr(page_data, "BLOCK", 8)
    page_module.write_report(result, tmp_path)
    report = open_report(tmp_path)
    assert [numbers_in(notice)[:2] for notice in report.texts("p.notice")] == [[30, 48], [3, 6]]
    shown = report.whole_table()
    points = shown["point"].astype(int)
    assert [numbers_in(cell)[0] for cell in shown["cs"]] == pytest.approx(result.summary["cs"][points], abs=0.00051)
    assert points.nunique() == 30 and points.iloc[-1] > 29
    report.click(f"[aria-label='Choose point {points.iloc[-1]}']")
    assert_curve_is(report, result.curves[result.curves["point"] == points.iloc[-1]].iloc[[0, 2, 5]], "cs")


def test_a_ranking_and_published_values(open_report, result, tmp_path, only_the_page):
    study = Study(published=[{"seed": 0, "cs": 0.9}, {"seed": 1, "cs": 0.8}], rank=True)
    page_module.write_report(replace(result, plan=replace(result.plan, study=study)), tmp_path)
    report = open_report(tmp_path)
    assert report.table()["published cs"][:2].tolist() == ["0.9", "0.8"]
    shown = report.table("#ranking")
    stored = pd.read_csv(tmp_path / "ranking.csv")
    assert list(shown) == list(stored) and shown["game.ties"].tolist() == stored["game.ties"].tolist()
    assert shown["distance"].astype(float).tolist() == pytest.approx(stored["distance"].tolist(), abs=0.00051)


def test_a_result_of_release_0_1_0(open_report, tmp_path, only_the_page):
    out = shutil.copytree(Path(__file__).with_name("stored") / "1/finished", tmp_path / "out")
    main(["report", str(out)])
    stored = gpusom.load(out)
    report = open_report(out)
    assert [numbers_in(cell)[0] for cell in report.table()["cs"]] == pytest.approx(stored.summary["cs"], abs=0.00051)
    assert report.texts("#map-pair text") == list(filter(None, stored.maps["word"]))


def test_a_single_run_has_a_curve_without_a_band(open_report, tmp_path, only_the_page):
    single = gpusom.run(small({"repetitions": 1, "map.rows": 4, "map.cols": 24}), out=tmp_path)
    report = open_report(tmp_path)
    assert report.traces("curves", "mean")[0]["y"] == pytest.approx(single.curves["cs"].tolist())
    assert report.traces("curves", "band")[0]["y"] == [] and report.page.is_hidden("#final")
    words = report.texts("#map-pair .wide:first-child text")
    assert len(words) == len(set(words)) > 1 and set(words) <= set(single.maps["word"])


@pytest.fixture
def sites(tmp_path, only_the_page):
    """14 sites under two ties. Point 5, the third site under the second, has failed."""
    labels = [{"site": f"site {k}", "ties": ties} for k in range(14) for ties in ("random", "oldest")]
    whole = execute(Plan.of([small({"games": 10})] * len(labels), labels, Study()))
    summary = whole.summary.drop(index=5).reset_index(drop=True)
    page_module.write_report(replace(whole, summary=summary, failures={5: "out of luck"}), tmp_path)
    return tmp_path


def test_no_colour_stands_for_two_things(open_report, sites):
    report = open_report(sites)
    report.choose(kind="scatter", by="site")
    colours = report.traces("final", "mean")[0]["marker"]["color"]
    assert len(set(colours)) == 13 and len(set(colours[-4:])) == 1 and colours[-1] not in colours[:-4]
    assert report.texts("#final-legend li")[-2:] == ["site=site 11", "2 other values"]
    for point in range(6, 19):
        report.click(f"[aria-label='Choose point {point}']")
    assert [numbers_in(name)[0] for name in report.texts("#curves-legend li")] == list(range(7, 19))
    assert report.page.locator("#table input:checked").count() == 12


def test_a_line_is_broken_at_a_failed_point(open_report, sites):
    report = open_report(sites)
    report.choose(kind="lines", x="site")
    whole, broken = report.traces("final", "mean")
    assert np.isfinite(whole["y"]).all() and np.flatnonzero(np.isnan(broken["y"])).tolist() == [2]


def test_a_mean_of_some_runs_says_so(open_report, tmp_path, only_the_page):
    objects = {"game": "objects", "game.objects": 4, "game.words": 10, "device": "cpu"}
    runs = gpusom.sweep(objects, {"games": [400, 3000]}, out=tmp_path).runs
    some = f" ({runs.query('point == 0')['consensus_game'].count()} of 10 runs)"
    report = open_report(tmp_path)
    assert "left out" not in report.text("#final-note")
    report.choose(measure="consensus_game")
    assert "left out" in report.text("#final-note")
    early, late = report.table()["consensus_game"]
    assert early.endswith(some) and "runs" not in late
    report.page.mouse.click(*report.centre_of("#final-chart .point", 0))
    report.page.wait_for_selector("#readout")
    assert report.text("#readout").endswith(some)


def test_an_axis_has_its_title_below_its_names(open_report, tmp_path, only_the_page):
    labels = [{"site": site, "side": side} for site in ("<b>bold</b>", *"abcdefghijklm") for side in ("north", "south")]
    execute(Plan.of([small({"games": 10, "out": str(tmp_path)})] * len(labels), labels, Study()))
    report = open_report(tmp_path)
    title, name = (report.page.locator(f"#final-chart .{each}").first.bounding_box() for each in ("xtitle", "xtick"))
    assert title["y"] > name["y"] + name["height"] / 2


def test_a_heat_maps_titles_lie_within_it(open_report, tmp_path, only_the_page):
    gpusom.sweep(small({"games": 10}), {"population.size": [2, 4, 10], "game.radius": [0, 1, 2]}, out=tmp_path)
    page = open_report(tmp_path).page
    chart = page.locator("#final-chart .main-svg").first.bounding_box()
    for title in (page.locator(f"#final-chart .{side}title").bounding_box() for side in "xy"):
        assert chart["y"] <= title["y"] <= chart["y"] + chart["height"] - title["height"]
