//! The CSV files, and the folder that holds them and the plots.

use std::path::Path;
use std::{fs, io};

use super::Report;
use crate::measure::{Course, Measure};
use crate::run::Run;
use crate::time::in_seconds;

impl Report<'_> {
    /// Writes `runs.csv`, `timeline.csv` and an SVG plot for each measure into `folder`, which is
    /// made if it is not there. Files of those names are replaced.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.write_runs(&folder.join("runs.csv"))?;
        self.write_timeline(&folder.join("timeline.csv"))?;
        for &measure in self.measures(&Measure::ALL) {
            let plot = self.plot(measure).map_err(io::Error::other)?;
            fs::write(folder.join(measure.name()).with_extension("svg"), plot)?;
        }
        Ok(())
    }

    fn csv(&self, path: &Path, columns: &[&str]) -> csv::Result<csv::Writer<fs::File>> {
        let mut file = csv::Writer::from_path(path)?;
        let swept = self.scenario.swept.iter().map(String::as_str);
        file.write_record(
            ["variant"].into_iter().chain(swept).chain(["seed"]).chain(columns.iter().copied()),
        )?;
        Ok(file)
    }

    fn write_runs(&self, path: &Path) -> io::Result<()> {
        let mut file =
            self.csv(path, &[&Measure::ALL.map(Measure::name)[..], &["fingerprint"]].concat())?;
        for (run, outcome) in &self.runs {
            let figures = Measure::ALL.map(|measure| number(outcome.figure(measure)));
            let fingerprint = format!("{:#018x}", outcome.fingerprint);
            file.write_record(names(run).chain(figures).chain([fingerprint]))?;
        }
        file.flush()
    }

    fn write_timeline(&self, path: &Path) -> io::Result<()> {
        let measures = || Measure::ALL.into_iter().filter(|it| it.course() != Course::Whole);
        let columns: Vec<_> =
            ["seconds"].into_iter().chain(measures().map(Measure::name)).collect();
        let mut file = self.csv(path, &columns)?;
        for (run, outcome) in &self.runs {
            for (time, figures) in &outcome.timeline {
                let figures = measures().map(|measure| number(figures[measure]));
                file.write_record(names(run).chain([number(in_seconds(*time))]).chain(figures))?;
            }
        }
        file.flush()
    }
}

fn names<'r>(run: &Run<'r>) -> impl Iterator<Item = String> + use<'r> {
    let variant = run.variant().unwrap_or_default().to_owned();
    [variant].into_iter().chain(run.case.labels.iter().cloned()).chain([run.seed.to_string()])
}

fn number(figure: f64) -> String {
    ((figure * 1e6).round() / 1e6).to_string()
}
