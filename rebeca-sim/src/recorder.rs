//! Takes the observations of a run to the model, the measures, the fingerprint and a listener.

use std::hash::{Hash, Hasher};

use hdrhistogram::Histogram;
use rustc_hash::FxHasher;

use crate::measure::{Course, Figures, Measure};
use crate::model::Model;
use crate::observation::{Observation, SessionEvent};
use crate::run::Outcome;
use crate::scenario::Setup;
use crate::time::{MILLI, Micros};

pub(crate) type Listener<'a> = &'a mut dyn FnMut(Micros, &Observation);

pub(crate) struct Recorder<'a> {
    pub(crate) now: Micros,
    pub(crate) model: Model,
    /// Totals since the start.
    pub(crate) totals: Figures,
    /// Totals and levels, from the end of the warm-up to the end of the load.
    timeline: Vec<(Micros, Figures)>,
    warmup: Micros,
    latencies: Histogram<u64>,
    acknowledgements: Histogram<u64>,
    fingerprint: FxHasher,
    listener: Listener<'a>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(setup: &Setup, listener: Listener<'a>) -> Self {
        let histogram = || Histogram::new(3).expect("three digits are within its range");
        Self {
            now: 0,
            model: Model::new(setup.brokers.count, setup.terms),
            totals: Figures::default(),
            timeline: Vec::new(),
            warmup: setup.terms.warmup,
            latencies: histogram(),
            acknowledgements: histogram(),
            fingerprint: FxHasher::default(),
            listener,
        }
    }

    pub(crate) fn observe(&mut self, observation: Observation) {
        let (now, warmup) = (self.now, self.warmup);
        let time = |histogram: &mut Histogram<u64>, since: Option<Micros>| {
            if let Some(since) = since.filter(|&since| since >= warmup) {
                histogram.record(now - since).expect("it grows as needed");
            }
        };
        match observation {
            Observation::Published(..) | Observation::Entrusted(..) => {
                self.totals[Measure::Published] += 1.0;
            }
            Observation::Safe(_) => self.totals[Measure::Safe] += 1.0,
            Observation::Missed(_, count) => self.totals[Measure::Missed] += count as f64,
            Observation::Delivered(_, reading)
            | Observation::Session(_, SessionEvent::Got(reading, _)) => {
                let is_repeat =
                    matches!(observation, Observation::Session(_, SessionEvent::Got(_, 1..)));
                self.totals[Measure::Redelivered] += f64::from(is_repeat);
                self.totals[Measure::Delivered] += 1.0;
                let published = reading.and_then(|it| self.model.time_published(it.serial));
                time(&mut self.latencies, published);
            }
            Observation::Acknowledged(number) => {
                time(&mut self.acknowledgements, self.model.pending_since(number));
            }
            _ => {}
        }
        (now, &observation).hash(&mut self.fingerprint);
        (self.listener)(now, &observation);
        self.model.observe(now, observation);
    }

    pub(crate) fn note(&mut self, text: String) {
        self.observe(Observation::Note(text));
    }

    pub(crate) fn sample(&mut self, figures: Figures) {
        self.timeline.push((self.now, figures));
    }

    /// `last` has the totals of the run once it had drained.
    pub(crate) fn finish(mut self, last: Figures) -> Outcome {
        let debts = self.model.finish();
        let mut figures = Figures::default();
        if let [(_, first), later @ ..] = &self.timeline[..] {
            for measure in Measure::ALL {
                let levels = later.iter().map(|(_, sample)| sample[measure]);
                figures[measure] = match measure.course() {
                    Course::Total => last[measure] - first[measure],
                    Course::Level => levels.fold(0.0, |a, b| a + b) / later.len().max(1) as f64,
                    Course::Whole => 0.0,
                };
            }
        }
        let millis = |histogram: &Histogram<u64>, quantile| {
            histogram.value_at_quantile(quantile) as f64 / MILLI as f64
        };
        let percent = |part: f64, rest: f64| 100.0 * part / (part + rest).max(f64::MIN_POSITIVE);
        figures[Measure::ScopeMessageShare] =
            percent(figures[Measure::ScopeMessages], figures[Measure::Updates]);
        let filters = figures[Measure::Entries] + figures[Measure::AdvertisementEntries];
        figures[Measure::ScopeEntryShare] = percent(figures[Measure::ScopeEntries], filters);
        figures[Measure::Owed] = (debts.owed + debts.owed_to_sessions) as f64;
        figures[Measure::OwedToSessions] = debts.owed_to_sessions as f64;
        figures[Measure::Excused] = debts.excused as f64;
        figures[Measure::Latency] = millis(&self.latencies, 0.5);
        figures[Measure::TailLatency] = millis(&self.latencies, 0.99);
        figures[Measure::Acknowledgement] = millis(&self.acknowledgements, 0.5);
        figures[Measure::Violations] = self.model.violations.count as f64;
        Measure::ALL.map(|measure| figures[measure].to_bits()).hash(&mut self.fingerprint);
        Outcome {
            figures,
            timeline: self.timeline,
            violations: self.model.violations.first,
            fingerprint: self.fingerprint.finish(),
        }
    }
}
