//! One measure as an SVG plot: over the sweep if there is one, else over time if it has a course,
//! else for each variant. A curve is the mean over the seeds, and a bar reaches from their least to
//! their greatest.

use plotters::prelude::*;

use super::{Repeats, Report, rounded};
use crate::measure::{Course, Measure};
use crate::time::{Micros, in_seconds};

type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

const SIZE: (u32, u32) = (800, 500);
const FONT: &str = "sans-serif";
/// Okabe and Ito's, which the color-blind can tell apart.
const COLORS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

struct Plot<'r> {
    title: String,
    x_title: &'r str,
    /// What the places 0, 1 and so on stand for, if the axis is not one of numbers.
    categories: Vec<&'r str>,
    curves: Vec<Curve<'r>>,
    has_marks: bool,
}

struct Curve<'r> {
    name: &'r str,
    /// Each with its least, mean and greatest value.
    points: Vec<(f64, [f64; 3])>,
}

impl Report<'_> {
    pub(super) fn plot(&self, measure: Measure) -> Drawn<String> {
        let cases = self.cases();
        let plot = match (self.scenario.swept.first(), measure.course()) {
            (Some(key), _) => over_sweep(&cases, key, measure),
            (None, Course::Whole) => over_variants(&cases, measure),
            (None, _) => over_time(&cases, measure),
        };
        plot.draw()
    }
}

fn over_sweep<'r>(cases: &[Repeats<'r>], key: &'r str, measure: Measure) -> Plot<'r> {
    let label = |case: &Repeats<'r>| case.case().labels[0].as_str();
    let number = |case: &Repeats<'r>| label(case).parse::<f64>().ok();
    let is_numeric = cases.iter().all(|case| number(case).is_some());
    let variants = || cases.chunk_by(|a, b| a.variant() == b.variant());
    let curve = |cases: &[Repeats<'r>]| {
        let point = |(place, case): (usize, &Repeats<'r>)| {
            let x = number(case).filter(|_| is_numeric).unwrap_or(place as f64);
            (x, case.spread(|outcome| outcome.figure(measure)))
        };
        let mut points: Vec<_> = cases.iter().enumerate().map(point).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Curve { name: cases[0].variant(), points }
    };
    Plot {
        title: measure.meaning().into(),
        x_title: key,
        categories: variants().take(usize::from(!is_numeric)).flatten().map(label).collect(),
        curves: variants().map(curve).collect(),
        has_marks: true,
    }
}

fn over_variants<'r>(cases: &[Repeats<'r>], measure: Measure) -> Plot<'r> {
    let curve = |(place, case): (usize, &Repeats<'r>)| Curve {
        name: "",
        points: vec![(place as f64, case.spread(|outcome| outcome.figure(measure)))],
    };
    Plot {
        title: measure.meaning().into(),
        x_title: "variant",
        categories: cases.iter().map(|case| case.variant()).collect(),
        curves: cases.iter().enumerate().map(curve).collect(),
        has_marks: true,
    }
}

fn over_time<'r>(cases: &[Repeats<'r>], measure: Measure) -> Plot<'r> {
    let is_rate = measure.course() == Course::Total;
    let curve = |case: &Repeats<'r>| {
        // A run that has broken down has fewer samples.
        let samples = case.0.iter().map(|(_, outcome)| outcome.timeline.len()).min().unwrap_or(0);
        let time = |at: usize| -> Micros { case.0[0].1.timeline[at].0 };
        let point = |at: usize| {
            let spread = case.spread(|outcome| {
                let [before, now] = [at - 1, at].map(|at| outcome.timeline[at].1[measure]);
                if is_rate { (now - before) / in_seconds(time(at) - time(at - 1)) } else { now }
            });
            (in_seconds(time(at)), spread)
        };
        let points = (1..samples).filter(|&at| time(at) > time(at - 1)).map(point).collect();
        Curve { name: case.variant(), points }
    };
    Plot {
        title: format!("{}{}", measure.meaning(), if is_rate { ", per second" } else { "" }),
        x_title: "seconds",
        categories: Vec::new(),
        curves: cases.iter().map(curve).collect(),
        has_marks: false,
    }
}

/// A round number, without the error that computing it has left.
fn tick(number: f64) -> String {
    ((number * 1e9).round() / 1e9).to_string()
}

impl Plot<'_> {
    fn draw(&self) -> Drawn<String> {
        let points = || self.curves.iter().flat_map(|curve| &curve.points);
        let top =
            points().map(|point| point.1[if self.has_marks { 2 } else { 1 }]).fold(0.0, f64::max);
        let places = || points().map(|point| point.0);
        let (left, right) = (places().reduce(f64::min), places().reduce(f64::max));
        let (left, right) = (left.unwrap_or(0.0), right.unwrap_or(0.0));
        let margin =
            if self.categories.is_empty() && left < right { (right - left) / 40.0 } else { 0.5 };
        let x_label = |&x: &f64| match self.categories.get(x.round() as usize) {
            _ if self.categories.is_empty() => tick(x),
            Some(&name) if (x - x.round()).abs() < 1e-6 => name.into(),
            _ => String::new(),
        };

        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
            area.fill(&WHITE)?;
            let area = area.titled(&self.title, (FONT, 22))?;
            let names = self.curves.iter().map(|curve| curve.name.chars().count() as u32);
            let legend_width = names.max().filter(|&most| most > 0).map_or(0, |most| 45 + 8 * most);
            let (area, legend) = area.split_horizontally(SIZE.0 - legend_width);
            let mut chart = ChartBuilder::on(&area)
                .margin(15)
                .x_label_area_size(50)
                .y_label_area_size(25 + 9 * rounded(top).len().max(4) as u32)
                .build_cartesian_2d(
                    left - margin..right + margin,
                    0.0..if top > 0.0 { top * 1.05 } else { 1.0 },
                )?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .bold_line_style(BLACK.mix(0.12))
                .label_style((FONT, 16))
                .x_desc(self.x_title)
                .x_labels(if self.categories.is_empty() { 10 } else { self.categories.len() + 1 })
                .x_label_formatter(&x_label)
                .y_label_formatter(&|&y| tick(y))
                .draw()?;
            for (index, curve) in self.curves.iter().enumerate() {
                let color = COLORS[index % COLORS.len()];
                let means = || curve.points.iter().map(|&(x, [_, mean, _])| (x, mean));
                chart.draw_series(LineSeries::new(means(), color.stroke_width(2)))?;
                if self.has_marks {
                    chart.draw_series(means().map(|mean| Circle::new(mean, 4, color.filled())))?;
                    let spreads = curve.points.iter().filter(|(_, [least, _, most])| least < most);
                    chart.draw_series(spreads.map(|&(x, [least, _, most])| {
                        PathElement::new([(x, least), (x, most)], color)
                    }))?;
                }
                if !curve.name.is_empty() {
                    let y = 25 + 22 * index as i32;
                    legend.draw(&PathElement::new([(0, y), (22, y)], color.stroke_width(3)))?;
                    legend.draw(&Text::new(curve.name, (28, y - 6), (FONT, 16)))?;
                }
            }
            area.present()?;
        }
        Ok(svg)
    }
}
