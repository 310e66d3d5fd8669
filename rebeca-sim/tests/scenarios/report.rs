//! The table, the CSV files and the plots.

use std::fs;

use rebeca_sim::{Measure, Report};

use crate::parse;

const SWEEP: &str = "
    duration = '5s'
    repeats = 2
    measures = ['forwarded', 'delivered']
    clients.all = { count = 6, rate = 3, subscriptions = 1 }
    sweep.brokers.count = [1, 4]
    variants.'R&D, größer'.brokers.routing = 'flooding'
    variants.plain = {}
";

#[test]
fn the_table_the_csv_files_and_the_plots_say_what_the_runs_gave() {
    let (scenario, folder) = (parse(SWEEP, &[]).unwrap(), tempfile::tempdir().unwrap());
    let runs = Vec::from_iter(scenario.runs().map(|run| (run, run.execute().unwrap())));
    let forwarded = Vec::from_iter(runs.iter().map(|run| run.1.figure(Measure::Forwarded)));
    let report = Report::new(&scenario, runs);
    report.write(folder.path()).unwrap();

    let table = report.to_string();
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    assert_eq!(rows[0], ["variant", "brokers.count", "forwarded", "delivered"]);
    assert_eq!((rows.len(), &rows[4][..2]), (5, &["plain", "4"][..]));
    let mean = (forwarded[6] + forwarded[7]) / 2.0;
    assert!(mean > 100.0 && (rows[4][2].parse::<f64>().unwrap() - mean).abs() <= 0.5, "{table}");

    let column = |file: &str, name: &str| {
        let mut reader = csv::Reader::from_path(folder.path().join(file)).unwrap();
        let at = reader.headers().unwrap().iter().position(|head| head == name).unwrap();
        Vec::from_iter(reader.records().map(|record| record.unwrap()[at].to_owned()))
    };
    assert_eq!(column("runs.csv", "variant")[0], "R&D, größer");
    assert_eq!(
        column("runs.csv", "forwarded"),
        Vec::from_iter(forwarded.iter().map(f64::to_string))
    );
    assert_eq!(column("timeline.csv", "seconds").len(), 8 * 101);

    let plot = fs::read_to_string(folder.path().join("forwarded.svg")).unwrap();
    assert!(plot.contains("R&amp;D, größer") && plot.contains("brokers.count"));
    assert_eq!(plot.matches("<circle").count(), 4);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn a_run_in_which_nothing_happens_has_a_report_too() {
    let (scenario, folder) =
        (parse("duration = '1us'", &[]).unwrap(), tempfile::tempdir().unwrap());
    let runs = scenario.runs().map(|run| (run, run.execute().unwrap())).collect();
    Report::new(&scenario, runs).write(folder.path()).unwrap();
    for file in fs::read_dir(folder.path()).unwrap() {
        assert!(!fs::read_to_string(file.unwrap().path()).unwrap().contains("NaN"));
    }
}
