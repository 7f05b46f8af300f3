//! Tests the rendering of the reports and of the static site in Chromium.

use serde_json::json;

use crate::browser::Browser;
use crate::common::*;

const SCRIPT: &str = "<script>alert(1)</script>";
const MARKUP: &str = "</svg><img/src=x>&amp;";
const STUDY_HEADER: &str = "dataset,accession,control_size,case_size,risk_allele_freq,OR\n";

/// Lists the labels that are clipped or overlap, and the plots that are blank.
const LAYOUT_DEFECTS_SCRIPT: &str = "[...document.querySelectorAll('svg')].flatMap(svg => {
    const frame = svg.getBoundingClientRect();
    const labels = [...svg.querySelectorAll('text')].map(text => [text.textContent.trim(), text.getBoundingClientRect()]);
    const clipped = labels.filter(([, r]) => r.left < frame.left || r.right > frame.right || r.top < frame.top || r.bottom > frame.bottom);
    const intersects = (a, b) => a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
    const overlapping = labels.filter(([, a], index) => labels.slice(0, index).some(([, b]) => intersects(a, b)));
    const isBlank = frame.width < 300 || labels.length < 5 || !svg.querySelector('[stroke=\"#0072B2\"], [fill=\"#0072B2\"], circle');
    return [...clipped, ...overlapping].map(([text]) => text).concat(isBlank ? ['a blank plot'] : []);
})";

/// Opens a page or a plot, and asserts that it has no layout defect, injected markup or non-finite number.
#[track_caller]
fn open_and_check(browser: &mut Browser, directory: &TestDirectory, name: &str) {
    browser.open(&directory.path(name));
    let mut assert_script =
        |script, expected| assert_eq!(browser.evaluate_script(script), expected, "{name}");
    assert_script(LAYOUT_DEFECTS_SCRIPT, json!([]));
    let script_count = usize::from(name.ends_with("index.html"));
    assert_script("document.querySelectorAll('script, img, parsererror').length", json!(script_count));
    assert_script("/NaN|\\binf\\b|undefined/.test(document.documentElement.innerText ?? '')", json!(false));
    assert_script("!document.body || document.documentElement.scrollWidth <= innerWidth", json!(true));
}

/// Checks `o.html`, which must have exactly `plots`, and each plot's SVG file. Returns the headline.
#[track_caller]
fn check_report(browser: &mut Browser, directory: &TestDirectory, plots: &str) -> String {
    for plot in plots.split(' ') {
        open_and_check(browser, directory, &format!("o.{plot}.svg"));
    }
    open_and_check(browser, directory, "o.html");
    let figure_ids =
        browser.evaluate_script("[...document.querySelectorAll('figure')].map(e => e.id).join(' ')");
    assert_eq!(figure_ids, plots);
    let svg_count = directory.list_files().iter().filter(|name| name.ends_with(".svg")).count();
    assert_eq!(svg_count, plots.split(' ').count());
    browser.read_texts("h1").remove(0)
}

#[test]
#[ignore = "needs chromium"]
fn grid_and_evaluate_reports_render() {
    let directory =
        simulate_cohort("--samples 1500 --variants 3000 --gwas-samples 9000 --causal 0.05 --scores 2");
    let mut browser = Browser::new();
    directory.write("set", (1..400).map(|index| format!("rs{}\n", 7 * index)).collect::<String>());
    directory.write("gwas", directory.read("s.gwas.tsv") + "rs0\t1\t7\tA\tG\t0.5\t0.1\t0.1\t0.3\t9000\n");
    directory.run("grid --geno s --gwas gwas --pheno s.pheno.tsv --pheno-name CASE --priority set --bootstrap 50 --out o");
    let plots = "comparison difference thresholds heatmap qq roc quantiles calibration distribution matching";
    let headline = check_report(&mut browser, &directory, plots);
    let is_best = directory.read_numeric_column("o.summary.tsv", "WINNER");
    let best_index = is_best.iter().position(|&flag| flag == 1.0).unwrap();
    assert!(headline.contains(&directory.read_text_column("o.summary.tsv", "MODEL")[best_index]));
    let auc = directory.read_numeric_column("o.metrics.tsv", "AUC").pop().unwrap();
    assert!(headline.contains(&format!("AUC of {auc:.3}")));
    assert_eq!(browser.read_texts("main > section:first-child tbody tr").len(), 7);

    let ids = directory.read_text_column("o.scores.tsv", "IID");
    let mut scores = format!("IID\t{SCRIPT}\t{MARKUP}\t=1+1\u{1}\n");
    for (index, (id, y)) in ids.iter().zip(directory.read_numeric_column("s.pheno.tsv", "Y")).enumerate() {
        scores += &format!("{id}\t{}\t{}\t{}\n", y + (index % 7) as f64, index % 5, (index % 9) as f64 - y);
    }
    directory.write("scores", scores);
    directory.run("evaluate --scores scores --pheno s.pheno.tsv --pheno-name CASE --out o");
    let plots = "comparison roc quantiles calibration distribution";
    assert!(check_report(&mut browser, &directory, plots).starts_with(SCRIPT));
    let labels = browser.read_texts("#comparison text");
    assert!(labels.windows(3).any(|names| names == [SCRIPT, MARKUP, "=1+1\u{fffd}"]));
    assert!(browser.read_texts(".warning")[0].contains("negatively correlated"));
    directory.run(&format!(
        "evaluate --scores scores --pheno s.pheno.tsv --pheno-name Y --baseline {MARKUP} --out o"
    ));
    check_report(&mut browser, &directory, "comparison difference quantiles calibration distribution");
    assert_eq!(browser.read_texts("#difference h2"), [format!("Gain over {MARKUP}")]);
}

#[test]
#[ignore = "needs chromium"]
fn score_report_renders_only_with_report_flag() {
    let directory = TestDirectory::new();
    let mut browser = Browser::new();
    directory.write_bed("g", &generate_variants(1, 300, 9, 0.0));
    let rows: String = (0..10).map(|index| format!("rs{index}\tG\tA\t0.{index}5\n")).collect();
    directory
        .write("w", format!("#pgs_id={SCRIPT}\nrsID\teffect_allele\tother_allele\teffect_weight\n{rows}"));
    directory.run("score --geno g --weights w --out o");
    assert!(!directory.path("o.html").exists());
    directory.write("absent", "SNP A1 BETA\nrs77 G 0.1\n");
    directory.assert_fails_with("score --geno g --weights w absent --report --out o", &["absent"]);
    let headline = check_report(&mut browser, &directory, "distribution matching");
    for value in [SCRIPT, "300 samples", "9 of its 10", "90.0%", "; 1 "] {
        assert!(headline.contains(value), "{headline}");
    }
    assert!(browser.read_texts("#matching text").contains(&"Not in the cohort (2)".to_owned()));
    assert!(browser.read_texts(".warning")[0].contains("absent"));
}

#[test]
#[ignore = "needs chromium"]
fn power_and_roc_reports_render() {
    let directory = TestDirectory::new();
    let mut browser = Browser::new();
    directory.run("power --samples 20000,400000 --enrichment 2,4 --out o");
    let headline = check_report(&mut browser, &directory, "power thresholds");
    assert!(headline.contains("0.672 with a GWAS of 400,000"));
    directory.run("power --trait quantitative --samples 50000 --out o");
    assert!(check_report(&mut browser, &directory, "power thresholds").contains("expected R²"));
    directory.write("s.csv", format!("{STUDY_HEADER}{SCRIPT},{MARKUP},900,900,0.5,3\n"));
    directory.run("roc --studies s.csv --simulate --out o");
    let headline = check_report(&mut browser, &directory, "roc");
    assert!(headline.contains(SCRIPT) && headline.contains("AUC of 0.688"));
    assert!(browser.read_texts("td").contains(&MARKUP.to_owned()));
}

#[test]
#[ignore = "needs chromium"]
fn site_index_sorts_filters_and_links_to_every_study() {
    let directory = TestDirectory::new();
    let mut browser = Browser::new();
    let studies = [
        (SCRIPT, "gout", "900", 1.5),
        ("=1+1", "Acne", "12000", 3.0),
        ("../x", "acne vulgaris", "", 1.1),
        (MARKUP, "gout", "2000", 2.0),
    ];
    let rows = studies.map(|(name, phenotype, size, ratio)| {
        format!("{phenotype},{name},{name},{size},{size},0.5,{ratio}\n")
    });
    directory.write("s.csv", format!("phenotype,{STUDY_HEADER}{}", rows.concat()));
    directory.run("roc --studies s.csv --site site --out o");
    check_report(&mut browser, &directory, "histogram roc");

    open_and_check(&mut browser, &directory, "site/index.html");
    let assert_listed = |browser: &mut Browser, order: &[usize]| {
        let expected: Vec<_> = order.iter().map(|&index| studies[index].0).collect();
        assert_eq!(browser.read_texts("#list td a"), expected);
    };
    assert_listed(&mut browser, &[0, 1, 2, 3]);
    let columns = browser.read_texts("#list th");
    let sorts = [
        ("AUC", [1, 3, 0, 2]),
        ("AUC", [2, 0, 3, 1]),
        ("Cases", [1, 3, 0, 2]),
        ("Cases", [0, 3, 1, 2]),
        ("Phenotype", [1, 2, 0, 3]),
    ];
    for (column, order) in sorts {
        let column_number = 1 + columns.iter().position(|name| name == column).unwrap();
        browser.click_element(&format!("#list th:nth-child({column_number}) button"));
        assert_listed(&mut browser, &order);
    }
    for (query, order) in
        [("ACNE", &[1, 2][..]), ("gout <script", &[0]), ("nothing", &[]), (" ", &[1, 2, 0, 3])]
    {
        browser.fill_input("#search", query);
        assert_listed(&mut browser, order);
        assert_eq!(browser.read_texts("#match-count"), [format!("{} of 4", order.len())]);
    }

    let read_links = |browser: &mut Browser, selector: &str| -> Vec<String> {
        let script = format!(
            "[...document.querySelectorAll('{selector}')].map(a => 'site/' + a.getAttribute('href'))"
        );
        serde_json::from_value(browser.evaluate_script(&script)).unwrap()
    };
    let mut links = read_links(&mut browser, "a");
    for (page, index) in read_links(&mut browser, "#list a").iter().zip([1, 2, 0, 3]) {
        open_and_check(&mut browser, &directory, page);
        assert_eq!(browser.evaluate_script("document.title"), studies[index].0);
        assert_eq!(browser.read_texts("td:first-child"), [studies[index].0; 2]);
        links.extend(read_links(&mut browser, "a"));
    }
    assert_eq!(links.len(), 4 + 4 + 4 * 4);
    assert!(links.iter().all(|link| directory.path(link).is_file()));
}
