//! The scopes that a file declares, and those that it imposes on every component.

mod declaration;
mod trial;

use std::collections::BTreeMap;
use std::ops::Range;

use declaration::Declaration;
pub use declaration::SCOPE_KEYS;
use rebeca_core::{
    Broker, Limits, RefusalCause, ScopeDefinition, ScopeError, ScopeId, ScopeStanding,
};
pub use trial::with_trial_broker;

use crate::{Item, Outcome, Problem, one_or_more, problem, text};

/// What `[[scope]]` and `default_scopes` say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScopeSettings {
    /// By their paths, so each comes before its subscopes.
    declared: BTreeMap<String, Declaration>,
    defaults: Vec<String>,
}

fn in_scope(path: &str, span: Range<usize>, what: impl std::fmt::Display) -> Problem {
    Problem { span, what: format!("scope {path:?}: {what}") }
}

/// Reads the values of `scope` and `default_scopes`, and makes sure that a broker with these limits
/// takes them. `unknown` says what is wrong with a key that a scope does not have.
pub fn scopes(
    sections: Option<&Item<'_>>,
    defaults: Option<&Item<'_>>,
    limits: &Limits,
    unknown: impl Fn(&str) -> String,
) -> Outcome<ScopeSettings> {
    let Some(first) = sections.or(defaults) else { return Ok(ScopeSettings::default()) };
    let (mut settings, mut places) = (ScopeSettings::default(), BTreeMap::new());
    for section in sections.map_or(&[][..], one_or_more) {
        let table = crate::tables::section(section, "scope")?;
        let Some(item) = table.get("path") else {
            Declaration::read(table, &unknown)?;
            return Err(problem(section, "a scope needs a path, such as path = \"plant/hall\""));
        };
        let path = text(item, "plant/hall")?;
        let declaration = Declaration::read(table, &unknown)
            .map_err(|wrong| in_scope(path, wrong.span, wrong.what))?;
        if *settings.declared.entry(path.into()).or_insert(declaration.clone()) != declaration {
            return Err(in_scope(path, item.span(), "it has another definition above; remove one"));
        } else if settings.declared.len() > limits.scopes as usize {
            let what = format!("it is one more than limits.scopes, which is {}", limits.scopes);
            return Err(in_scope(path, item.span(), what));
        }
        places.entry(path).or_insert(item.span());
    }
    let tried = with_trial_broker(limits, |broker| {
        for (path, declaration) in &settings.declared {
            try_out(broker, path, declaration)
                .map_err(|error| in_scope(path, places[path.as_str()].clone(), error))?;
        }
        let mut paths = Vec::new();
        for item in defaults.map_or(&[][..], one_or_more) {
            let path = text(item, "plant/hall")?;
            paths.push(path);
            (broker.set_default_scopes(&paths))
                .map_err(|error| in_scope(path, item.span(), error))?;
        }
        Outcome::Ok(paths.into_iter().map(str::to_owned).collect())
    });
    settings.defaults = tried.map_err(|error| problem(first, error))??;
    Ok(settings)
}

fn try_out(broker: &mut Broker<'_>, path: &str, it: &Declaration) -> Result<(), ScopeError> {
    let id = it.with(path, |definition| broker.declare_scope(definition))?;
    match broker.scope_standing(id) {
        Ok(ScopeStanding::Refused(refusal)) if refusal.cause == RefusalCause::Full => {
            Err(ScopeError::Full)
        }
        _ => Ok(()),
    }
}

impl ScopeSettings {
    /// The paths of the scopes that are imposed on every component.
    pub fn defaults(&self) -> &[String] {
        &self.defaults
    }

    /// The paths of those that are declared, each before its subscopes.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = &str> {
        self.declared.keys().map(String::as_str)
    }

    /// Lends out the definition of one of those.
    #[doc(hidden)]
    pub fn with<T>(&self, path: &str, call: impl FnOnce(&ScopeDefinition<'_>) -> T) -> Option<T> {
        Some(self.declared.get(path)?.with(path, call))
    }

    /// The path of a scope that both declare, and differently.
    #[doc(hidden)]
    pub fn conflict(&self, other: &Self) -> Option<&str> {
        self.paths()
            .find(|&path| other.declared.get(path).is_some_and(|it| *it != self.declared[path]))
    }

    /// Takes a broker that has these settings to `new`, and leaves alone what is the same in both.
    /// What the broker does not take stays as it was, there and here. The error is the first of those.
    #[doc(hidden)]
    pub fn change(
        &mut self,
        new: &Self,
        broker: &mut Broker<'_>,
    ) -> Result<(), (String, ScopeError)> {
        // A scope that replaces another is there before that one goes, unless it needs the room.
        let _ = self.take_over(new, broker);
        let gone: Vec<_> =
            self.declared.keys().filter(|it| !new.declared.contains_key(*it)).cloned().collect();
        for path in gone {
            let _ = broker.close_scope(ScopeId::of(&path));
            self.declared.remove(&path);
        }
        self.take_over(new, broker)
    }

    fn take_over(
        &mut self,
        new: &Self,
        broker: &mut Broker<'_>,
    ) -> Result<(), (String, ScopeError)> {
        let mut outcome = Ok(());
        for (path, declaration) in &new.declared {
            if self.declared.get(path) != Some(declaration) {
                match declaration.with(path, |definition| broker.declare_scope(definition)) {
                    Ok(_) => drop(self.declared.insert(path.clone(), declaration.clone())),
                    Err(error) => outcome = outcome.and(Err((format!("scope {path}"), error))),
                }
            }
        }
        if self.defaults != new.defaults {
            let paths: Vec<_> = new.defaults.iter().map(String::as_str).collect();
            match broker.set_default_scopes(&paths) {
                Ok(()) => self.defaults.clone_from(&new.defaults),
                Err(error) => outcome = outcome.and(Err(("default_scopes".into(), error))),
            }
        }
        outcome
    }
}
