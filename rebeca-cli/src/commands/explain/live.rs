//! Explains by running brokers.
//!
//! A broker knows subscopes only within its overlays, and owners may decide on members. So this joins as
//! each component, and is told the definitions of the scopes that it is in. Those are all that count.

use std::collections::BTreeMap;

use rebeca_core::{
    Attribute, Broker, Component, Definition, Filter, Limits, ScopeDefinition, ScopeError,
};
use rebeca_host::{Driver, Node, OwnedComponent};

use super::{Answer, Question, ROLES, Report, inactive};
use crate::client::{self, ClientOptions, Verdict};
use crate::interrupt::Interrupt;
use crate::message::{Error, Result};

pub(super) fn explain(
    question: &Question<'_>,
    components: [OwnedComponent; 2],
    client: &ClientOptions,
    sub_at: Option<&str>,
) -> Result<Report> {
    let mut clients = [client.clone(), client.clone()];
    if let Some(url) = sub_at {
        clients[1].connect = vec![url.parse().map_err(Error::new)?];
    }
    let mut nodes = Vec::new();
    for ((component, client), role) in components.into_iter().zip(clients).zip(ROLES) {
        let mut settings = client::settings("explain");
        settings.component = Some(component);
        let node = Node::start(&settings, Driver::Threads, ())?;
        // There is nothing to clean up, so signals keep their usual effect.
        if let Verdict::Refused(refused) = client.ask(&node, &Interrupt::default())? {
            return Ok(inactive(role, refused));
        }
        nodes.push(node);
    }
    let answered = rebeca_toml::with_trial_broker(&Limits::CLIENT, |trial| {
        let (mut components, mut unknown) = (<[OwnedComponent; 2]>::default(), None);
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for ((node, component), role) in nodes.iter().zip(&mut components).zip(ROLES) {
            let copied = node.with(|leaf| {
                let mut paths = Vec::new();
                for it in leaf.scopes().filter(|it| it.is_member).map(|it| it.definition) {
                    // No member's selector is false, so this is no more than the path.
                    if it.selector.code() == Filter::FALSE.code() {
                        unknown = Some(it.path.to_string());
                    }
                    let roles = members.entry(it.path.to_string()).or_default();
                    roles.push(role);
                    declare(trial, &it, roles)?;
                    paths.push(it.path.as_str());
                }
                Ok(OwnedComponent::new(&Component::new(&[Attribute::new("role", role)], &paths)))
            });
            *component = copied?.map_err(|error: ScopeError| Error::new(error))?;
        }
        if let Some(path) = unknown {
            let line = format!(
                "it is not known: the definition of scope {path} is too large or too new for this command"
            );
            return Ok((vec![line], Answer::Unknown));
        }
        question.put(trial, &components)
    });
    answered.map_err(Error::new)?
}

/// Declares a copy of a scope that accepts just the components with these roles.
fn declare(
    trial: &mut Broker<'_>,
    it: &Definition<'_>,
    roles: &[&str],
) -> std::result::Result<(), ScopeError> {
    let attributes: Vec<_> = it.attributes.iter().collect();
    let attach: Vec<_> = it.attach().map(|name| name.as_str()).collect();
    let (entering, leaving): (Vec<_>, Vec<_>) = (it.entering().collect(), it.leaving().collect());
    let mut copy = ScopeDefinition::new(it.path.as_str());
    let code = &mut [0; 128];
    let selector = format!("role IN ('{}')", roles.join("', '"));
    copy.selector = Filter::parse(&selector, code).expect("the roles are plain words");
    (copy.input, copy.output, copy.is_one_of_n) = (it.input, it.output, it.is_one_of_n);
    (copy.attributes, copy.attach, copy.entering, copy.leaving) =
        (&attributes, &attach, &entering, &leaving);
    trial.declare_scope(&copy).map(drop)
}
