//! What SIGHUP changes in a running broker.

use std::mem;

use rebeca_host::{Handle, RuleSettings, ScopeSettings, Settings, Vocabulary};

use super::Arguments;
use crate::message::{Error, Result, quoted};

pub(super) struct Reloader<'a> {
    arguments: &'a Arguments,
    /// The settings at the start, without the scopes and the vocabulary.
    first: Settings,
    scopes: ScopeSettings,
    vocabulary: Vocabulary,
    rules: Vec<RuleSettings>,
}

impl<'a> Reloader<'a> {
    pub(super) fn new(arguments: &'a Arguments, mut first: Settings) -> Self {
        let (scopes, vocabulary) = (mem::take(&mut first.scopes), mem::take(&mut first.vocabulary));
        Self { arguments, scopes, vocabulary, rules: mem::take(&mut first.rules), first }
    }

    /// Applies what can change while running, and says what that came to.
    pub(super) fn reload(&mut self, node: &Handle) -> Result<String> {
        let (mut settings, first) = (self.arguments.settings()?, &self.first);
        self.arguments.check_rules(&settings.rules, first)?;
        node.set_credentials(&settings)?;
        (settings.tls, settings.access) = (first.tls.clone(), first.access.clone());
        settings.token = first.token.clone();
        let routing = mem::replace(&mut settings.routing, first.routing);
        node.with(|broker| broker.set_routing(None, routing))?.map_err(Error::new)?;
        let wanted = mem::take(&mut settings.vocabulary);
        let mut news = match node.with(|broker| self.vocabulary.change(&wanted, broker))? {
            Ok(()) => String::new(),
            Err(error) => format!("; the vocabulary stays as it was: {error}"),
        };
        let (before, wanted) = (self.scopes.clone(), mem::take(&mut settings.scopes));
        news += &match node.with(|broker| self.scopes.change(&wanted, broker))? {
            Ok(()) if self.scopes == before => String::new(),
            Ok(()) => "; the scopes have changed".to_owned(),
            Err((what, error)) => {
                format!("; the scopes have changed only in part: {what}: {error}")
            }
        };
        news += &self.change_rules(mem::take(&mut settings.rules), node);
        let rest = if settings == self.first { "" } else { "; the other changes take a restart" };
        Ok(format!("routing is {routing}{news}{rest}"))
    }

    fn change_rules(&mut self, wanted: Vec<RuleSettings>, node: &Handle) -> String {
        let failure = node.set_rules(&wanted).err();
        let failure =
            failure.map(|error| format!("; the rules have changed only in part: {error}"));
        let earlier = mem::replace(&mut self.rules, wanted);
        let is_left = |name: &&str| self.rules.iter().all(|it| it.session() != Some(name));
        let left = earlier.iter().filter_map(RuleSettings::session).filter(is_left).map(|name| {
            format!(
                "; the session {} collects on, until `rebeca session remove` ends it",
                quoted(name)
            )
        });
        failure.into_iter().chain(left).collect()
    }
}
