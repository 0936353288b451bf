"""What the views of figures tell a reader, against the run's own tables."""

import json
import re

import pandas as pd
import pytest
from browser.reader import PHONE
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.pointer_input import PointerInput


def figures(text):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", text.replace("−", "-").replace(",", ""))]


def table(report, name):
    return pd.read_csv(report.with_name(f"{name}.csv"))


def test_findings_has_each_topic_that_moves_the_target_with_its_groups(reader, report):
    topics = table(report, "topics")
    shares = table(report, "shares").query("differs and difference > 0 and size >= 50")
    ways = {".lower": topics.query("effect_high < 0"), ".higher": topics.query("effect_low > 0")}
    reader.open(report, "#findings", PHONE)
    assert "a lower label, which runs from 1 to 5" in reader.texts(".lower")[0]
    for way, clear in ways.items():
        clear = clear.sort_values("effect", key=abs, ascending=False)
        assert reader.texts(f"{way} li a") == clear["name"].tolist()
        for topic, told in zip(clear["topic"], reader.texts(f"{way} li > small"), strict=True):
            own = shares[shares["topic"] == topic].nlargest(1, "share")
            assert ("No group" if own.empty else f"is {own['group'].iloc[0]} ({own['share'].iloc[0]:.1%}") in told
    reader.click(".lower li a")
    assert reader.run("return document.querySelector('#topic-groups summary').getBoundingClientRect().top") < 1200


def test_an_explained_prediction_has_its_whole_text_and_its_truth(reader, report, reviews):
    reader.open(report, "#predictions")
    for card in (1, 2):
        within = f"#explanations article:nth-child({card})"
        [row] = reviews[reviews["id"] == reader.texts(f"{within} blockquote small bdi")[0]].itertuples()
        assert reader.texts(f"{within} blockquote p") == [row.text]
        assert reader.texts(f"{within} tr:last-child > *") == ["True label", str(row.label)]
        assert reader.texts(f"{within} mark")


def test_an_edited_models_report_names_its_edits_and_keeps_the_cautions(reader, report, model, sampled):
    names = model.topic_names_
    before = table(report, "topics").set_index("name")["stability"]
    reader.open(sampled, "#findings")
    assert f"merge “{names[1]}”, “{names[2]}”" in reader.texts("#findings dd")
    assert any("came back when the fit was repeated" in line for line in reader.texts("#findings li"))
    reader.activate("nav [href='#topics']")
    shown = dict(zip(reader.texts("#topics tbody b"), reader.texts("#topics tbody td:last-child"), strict=True))
    for topic in (0, 3, 4):
        assert shown[names[topic]] == f"{before[names[topic]]:.2f}"


def test_a_chart_tells_its_figures_on_focus_hover_and_tap(reader, report):
    reader.open(report, "#trends", PHONE)
    chart = reader.one("#trends .chart")
    trends = table(report, "trends")
    curve = trends[trends["name"] == reader.texts("#trends .chart-title a")[0]].set_index("value")

    def date_read():
        heading, figure = reader.texts(".reading span")[0].split("\n")
        date = heading.removeprefix("date ")
        assert figures(figure) == pytest.approx(100 * curve.loc[date, ["estimate", "lower", "upper"]], abs=0.51)
        return date

    chart.send_keys(Keys.ARROW_RIGHT)
    early = date_read()
    reader.run("arguments[0].blur(); arguments[0].scrollIntoView({block: 'center'})", chart)
    ActionChains(reader.driver, duration=0).move_to_element(chart).perform()
    middle = date_read()
    finger = PointerInput("touch", "finger")
    ActionChains(reader.driver, 0, [finger]).move_to_element_with_offset(chart, 120, 0).click().perform()
    assert early < middle < date_read()


def test_a_charts_axis_fits_its_estimates(reader, report):
    reader.load(report, "#effects")
    tops = reader.run("""
        const top = (chart) => Math.min(...[...chart.querySelectorAll("path[fill=none], g[fill]")].map(
            (shape) => shape.getBBox().y
        ));
        return [...document.querySelectorAll("#effects .chart, #trends .chart")].map((chart) => {
            chart.closest(".view").classList.add("current");
            return top(chart);
        });
    """)
    assert len(tops) == 10
    assert max(tops) < 60  # of the 10 to 172 between the axis's ends


def test_a_wide_table_says_how_much_more_it_has(reader, report):
    reader.open(report, "#shares", PHONE)
    cue = "#shares-2 .more-columns"
    [n_more] = figures(reader.wait_for(lambda: reader.texts(cue))[0])
    assert 7 <= n_more <= 9  # of the ten shops
    reader.click(cue)
    reader.wait_for(lambda: figures(reader.texts(cue)[0]) < [n_more])
    reader.run("document.querySelector('#shares-2 .scroll').scrollLeft = 9999")
    reader.wait_for(lambda: reader.texts(cue) == ["← Back to the first column"])


def test_a_long_table_says_how_many_more_rows_it_has(reader, report):
    reader.load(report, "#shares", PHONE)
    reader.run("document.querySelector('#shares-1 .scroll').style.maxHeight = '150px'")
    reader.wait_for(lambda: reader.texts("#shares-1 .more-rows") in (["4 more rows ↓"], ["5 more rows ↓"]))


def test_a_topics_list_says_how_many_of_it_are_counted_under_the_topic(reader, report):
    n_documents = table(report, "topics").set_index("topic")["documents"][0]
    reader.open(report, "#topic-0")
    assert f"of which {n_documents} are most about it" in reader.texts("#tally")[0]


def test_perplexity_stands_beside_its_baseline(reader, report):
    metrics = json.loads(report.with_name("metrics.json").read_text())
    reader.open(report, "#scores", PHONE)
    [row] = [row for row in reader.texts("#scores tbody tr") if "Perplexity" in row]
    assert ("by word frequencies" in row, reader.texts(".more-columns")) == (True, [])
    shown = figures(row)
    assert shown == pytest.approx([metrics["perplexity"], metrics["unigram_perplexity"]], rel=0.01)


def test_a_small_group_is_marked_on_a_topics_page_too(reader, report):
    reader.open(report, "#topic-0")
    [tile] = [text for text in reader.texts("#topic-groups .tiles > :has(.uncertain)") if "n = 10 " in text]
    assert re.search(r"few\s*~", tile)


def test_an_interaction_has_its_table_and_a_line_for_each_group(reader, report, reviews):
    term, rows = next(iter(table(report, "contrasts").dropna(subset="other_column").groupby("term", sort=False)))
    reader.open(report, "#effects")
    assert term in reader.texts("#effects h3")
    cells = reader.texts(f"#effects [aria-label={json.dumps(f'Effect of {term}', ensure_ascii=False)}] td.plot")
    assert sorted(figures(" ".join(cells))) == pytest.approx(sorted(100 * rows["estimate"]), abs=0.051)
    reader.one("#effects .chart").send_keys(Keys.ARROW_RIGHT)
    assert all(product in reader.texts(".reading span")[0] for product in reviews["product"].unique()[:2])


def test_the_counts_by_theme_and_group_are_saved_as_they_read(reader, report, reviews):
    reader.open(report, "#themes")
    saved = pd.read_csv(reader.download("#counts-1-1-csv", "counts-1-1.csv"), index_col=0)
    sizes = reviews["product"].value_counts()
    assert saved.index.tolist() == reader.texts("#counts-1 > .scroll tbody th")
    totals = saved.map(lambda cell: figures(cell)[0]).sum()
    assert totals.to_dict() == {f"{product} n = {n}": n for product, n in sizes.items()}
