//! What a command is to scopes.

use rebeca_core::{AttributeError, Component, DefinitionError, Limits, ScopeError};
use rebeca_host::OwnedComponent;

use crate::message::{Error, Result, quoted};
use crate::typing;

/// The options of the commands that publish or subscribe, or whose rules do.
#[derive(clap::Args)]
pub(crate) struct ComponentOptions {
    /// Join this scope and its superscopes, and every subscope whose selector accepts the command
    #[arg(long, value_name = "PATH")]
    scope: Vec<String>,
    /// An attribute of the command itself, which the selectors of scopes test
    #[arg(long, value_name = "NAME=VALUE")]
    attr: Vec<String>,
}

impl ComponentOptions {
    pub(crate) fn load(&self) -> Result<Option<OwnedComponent>> {
        let is_any = !(self.scope.is_empty() && self.attr.is_empty());
        is_any.then(|| component(&self.scope, &self.attr)).transpose()
    }
}

/// The component with these paths and `NAME=VALUE`s, if a broker would take it.
pub(crate) fn component(paths: &[String], attributes: &[String]) -> Result<OwnedComponent> {
    let attributes = typing::assignments(attributes)?;
    let paths: Vec<_> = paths.iter().map(|path| path.trim()).collect();
    let component = Component::new(&attributes, &paths);
    let tried = rebeca_toml::with_trial_broker(&Limits::CLIENT, |broker| {
        for path in &paths {
            let tried = broker.set_component(&Component::new(&[], &[path]));
            tried
                .map_err(|error| Error::new(format_args!("bad scope {}: {error}", quoted(path))))?;
        }
        broker.set_component(&component).map_err(|error| match error {
            ScopeError::Invalid(DefinitionError::Attribute(AttributeError::Duplicate(at))) => {
                let name = quoted(attributes[at].name.as_str());
                Error::new(format_args!(
                    "the component's attribute {name} is given twice; remove one"
                ))
            }
            error => Error::new(format_args!("the component's scopes and attributes: {error}")),
        })
    });
    tried.map_err(Error::new)?.map(|()| OwnedComponent::new(&component))
}
