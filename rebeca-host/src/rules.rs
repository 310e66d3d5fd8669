//! A node's rules, each with its block: those that its program has added, and those of its file.

use std::collections::HashMap;
use std::slice;

use memmap2::MmapMut;
use rebeca_core::pattern::{Concern, Rule, RuleConfig};
use rebeca_core::{Broker, Cookie, Instant, SessionState, Standing, SubscriptionId, UnknownId};
use serde_json::{Map, Value, json};

use crate::notice::{Notices, printable};
use crate::{Error, Notice, RuleSettings};

struct Running {
    /// It borrows `_memory`, so this lifetime must never reach code that could move it out.
    rule: Rule<'static>,
    _memory: MmapMut,
    /// If it is of the file.
    settings: Option<RuleSettings>,
    /// Its session is being left, so it takes no more from that.
    is_leaving: bool,
}

impl Running {
    /// Whether it will give no more results.
    fn has_stopped(&self, broker: &Broker<'_>) -> bool {
        self.rule.detector().count(Concern::Stopped) > 0
            || broker.session_state(self.rule.subscription()).is_ok_and(SessionState::is_final)
    }
}

#[derive(Default)]
pub(crate) struct Rules {
    running: Vec<Running>,
    /// Those of the file. One that calls a function starts when that is added.
    wanted: Vec<RuleSettings>,
    actions: HashMap<String, Cookie>,
}

impl Rules {
    pub(crate) fn add(
        &mut self,
        broker: &mut Broker<'_>,
        config: &RuleConfig<'_>,
    ) -> Result<SubscriptionId, Error> {
        self.start(broker, config, None)
    }

    fn start(
        &mut self,
        broker: &mut Broker<'_>,
        config: &RuleConfig<'_>,
        settings: Option<RuleSettings>,
    ) -> Result<SubscriptionId, Error> {
        let (length, mut config) = (Rule::bytes_needed(config)?, *config);
        let random = getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()));
        config.seed = random.map_err(Error::io("get random numbers"))?;
        let action =
            format!("reserve {} MiB of address space (lower the rule's limits)", length >> 20);
        let mut memory = crate::mapped::map(length).map_err(Error::io(action))?;
        // SAFETY: the mapping stays at this address until it is dropped, after the rule, and nothing
        // else touches it.
        let block = unsafe { slice::from_raw_parts_mut(memory.as_mut_ptr().cast(), length) };
        let rule = Rule::new(block, broker, &config)?;
        let id = rule.subscription();
        self.running.push(Running { rule, _memory: memory, settings, is_leaving: false });
        Ok(id)
    }

    /// Ends a subscription, and the rule that has it, if any does.
    pub(crate) fn unsubscribe(
        &mut self,
        broker: &mut Broker<'_>,
        id: SubscriptionId,
    ) -> Result<(), UnknownId> {
        match self.running.iter().position(|it| it.rule.subscription() == id) {
            Some(at) => self.running.remove(at).rule.close(broker),
            None => broker.unsubscribe(id)?,
        }
        Ok(())
    }

    /// The rule that has this session, if any does, takes no more from it.
    pub(crate) fn start_leaving(&mut self, id: SubscriptionId) {
        self.running.iter_mut().for_each(|it| it.is_leaving |= it.rule.subscription() == id);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule<'static>> {
        self.running.iter().map(|it| &it.rule)
    }

    pub(crate) fn get(&self, id: SubscriptionId) -> Option<&Rule<'static>> {
        self.iter().find(|rule| rule.subscription() == id)
    }

    /// Those that are the same as before go on with what they hold, unless they have stopped. One that
    /// has changed and cannot start is started as it was.
    pub(crate) fn set(
        &mut self,
        broker: &mut Broker<'_>,
        wanted: &[RuleSettings],
    ) -> Result<(), Error> {
        let ends = |it: &mut Running| {
            let is_over = |settings| it.has_stopped(broker) || !wanted.contains(settings);
            it.settings.as_ref().is_some_and(is_over)
        };
        let ended = Vec::from_iter(self.running.extract_if(.., ends));
        let earlier = Vec::from_iter(ended.into_iter().filter_map(|it| {
            it.rule.close(broker);
            it.settings
        }));
        self.wanted = wanted.into();
        let started = self.start_wanted(broker, |_| true);
        if started.is_err() {
            for old in earlier {
                let is_its_successor =
                    |it: &RuleSettings| it.name() == old.name() && !self.is_running(it);
                if let Some(at) = self.wanted.iter().position(is_its_successor) {
                    self.wanted[at] = old;
                }
            }
            let _ = self.start_wanted(broker, |_| true);
        }
        started
    }

    /// False if no rule of the file calls it.
    pub(crate) fn add_action(
        &mut self,
        broker: &mut Broker<'_>,
        name: &str,
        cookie: Cookie,
    ) -> Result<bool, Error> {
        let calls = |settings: &RuleSettings| settings.call() == Some(name);
        if self.actions.contains_key(name) {
            return Err(Error::WrongMoment("an action of this name has been added already"));
        } else if !self.wanted.iter().any(calls) {
            return Ok(false);
        }
        self.actions.insert(name.into(), cookie);
        self.start_wanted(broker, calls).map(|()| true)
    }

    fn is_running(&self, settings: &RuleSettings) -> bool {
        self.running.iter().any(|it| it.settings.as_ref() == Some(settings))
    }

    /// The error is that of the first that does not start. The others do.
    fn start_wanted(
        &mut self,
        broker: &mut Broker<'_>,
        is_due: impl Fn(&RuleSettings) -> bool,
    ) -> Result<(), Error> {
        let mut outcome = Ok(());
        for settings in self.wanted.clone().iter().filter(|it| is_due(it)) {
            let cookie =
                settings.call().map_or(Some(Cookie::default()), |it| self.actions.get(it).copied());
            if let Some(cookie) = cookie.filter(|_| !self.is_running(settings)) {
                let started =
                    settings.with(cookie, |it| self.start(broker, it, Some(settings.clone())));
                let named = |error| Error::InRule(settings.name().into(), Box::new(error));
                outcome = outcome.and(started.map(drop).map_err(named));
            }
        }
        outcome
    }

    pub(crate) fn process(&mut self, broker: &mut Broker<'_>, notices: &mut Notices) {
        for Running { rule, .. } in self.running.iter_mut().filter(|it| !it.is_leaving) {
            rule.process(broker);
            while let Some(report) = rule.poll_report() {
                notices.push(Notice::Rule {
                    id: rule.subscription(),
                    concern: report.concern,
                    count: report.count,
                    source: report.source.to_string(),
                    words: match rule.name() {
                        name if name.as_bytes().is_empty() => report.to_string(),
                        name => format!("rule {}: {report}", printable(name)),
                    },
                });
            }
        }
    }

    #[inline]
    pub(crate) fn deadline(&self, broker: &Broker<'_>) -> Option<Instant> {
        let working = self.running.iter().filter(|it| !it.is_leaving);
        working.filter_map(|it| it.rule.poll_timeout(broker)).min()
    }

    pub(crate) fn len(&self) -> usize {
        self.running.len().max(self.wanted.len())
    }

    /// At most `most` of them.
    pub(crate) fn status(&self, broker: &Broker<'_>, most: usize) -> Value {
        let running = self.running.iter().map(|running @ Running { rule, .. }| {
            let detector = rule.detector();
            let counts = Concern::ALL.iter().map(|&it| (it.name().to_owned(), detector.count(it)));
            let state = match broker.standing(rule.subscription()) {
                _ if running.has_stopped(broker) => "stopped",
                Ok(Standing::InForce) => "in force",
                _ => "pending",
            };
            json!({
                "name": rule.name().as_str(),
                "state": state,
                "results": detector.results(),
                "keys": detector.keys(),
                "notifications": detector.notifications(),
                "reports": counts.filter(|it| it.1 > 0).map(|(name, count)| (name, count.into())).collect::<Map<_, _>>(),
            })
        });
        let others = self.wanted.iter().filter(|it| !self.is_running(it));
        running
            .chain(others.map(|it| json!({ "name": it.name(), "state": "not started" })))
            .take(most)
            .collect()
    }
}
