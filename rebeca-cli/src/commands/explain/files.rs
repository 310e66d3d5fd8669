//! Explains by the brokers' configuration files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rebeca_core::{Component, Role};
use rebeca_host::{OwnedComponent, Settings};

use super::{Question, Report};
use crate::message::{Error, Result};

/// The publisher is at the first broker, and so is the subscriber unless `sub_at` names its file.
pub(super) fn explain(
    question: &Question<'_>,
    [publisher, subscriber]: [OwnedComponent; 2],
    paths: &[PathBuf],
    sub_at: Option<&str>,
) -> Result<Report> {
    let mut brokers: Vec<(&Path, Settings)> = Vec::new();
    for path in paths.iter().map(PathBuf::as_path).chain(sub_at.map(Path::new)) {
        let mut settings = Settings::new(Role::Transit);
        settings.load(path).map_err(Error::new)?;
        for (other, earlier) in &brokers {
            if let Some(scope) = settings.scopes.conflict(&earlier.scopes) {
                let (other, path) = (other.display(), path.display());
                return Err(Error::new(format_args!(
                    "scope {scope}: {other} and {path} define it differently, \
                     so it depends on which broker started first"
                )));
            }
        }
        brokers.push((path, settings));
    }
    let declared =
        brokers.iter().flat_map(|(_, it)| it.scopes.paths().map(|path| (path, &it.scopes)));
    let declared: BTreeMap<_, _> = declared.collect();
    for path in declared.keys() {
        if let Some((parent, _)) = path.rsplit_once('/').filter(|it| !declared.contains_key(it.0)) {
            return Err(Error::new(format_args!(
                "scope {path}: no file declares its parent {parent}; add the one that does with --config"
            )));
        }
    }
    let (first, last) = (&brokers[0].1, &brokers[brokers.len() - 1].1);
    let components =
        [at(&publisher, first), at(&subscriber, if sub_at.is_some() { last } else { first })];
    // No one broker has to know all the scopes.
    let mut limits = first.limits;
    for (_, other) in &brokers[1..] {
        limits.frame_bytes = limits.frame_bytes.max(other.limits.frame_bytes);
        limits.scope_bytes =
            limits.scope_bytes.saturating_add(other.limits.scope_bytes).min(1 << 30);
    }
    limits.scopes = limits.scopes.max(declared.len() as u32).max(1);
    let answered = rebeca_toml::with_trial_broker(&limits, |broker| {
        for (path, scopes) in &declared {
            let declared = scopes.with(path, |definition| broker.declare_scope(definition));
            declared
                .transpose()
                .map_err(|error| Error::new(format_args!("scope {path}: {error}")))?;
        }
        question.put(broker, &components)
    });
    answered.map_err(Error::new)?
}

/// A component as its broker sees it, with the default scopes.
fn at(component: &OwnedComponent, broker: &Settings) -> OwnedComponent {
    component.with(|it| {
        let defaults = broker.scopes.defaults().iter().map(String::as_str);
        let scopes: Vec<_> = defaults.chain(it.scopes.iter().copied()).collect();
        OwnedComponent::new(&Component::new(it.attributes, &scopes))
    })
}
