//! The scopes in a node's status.

use rebeca_core::{Broker, LinkId, Membership, Reach, ScopeInfo, ScopeStanding};
use serde_json::{Value, json};

/// Adds where a component stands to its object.
pub(super) fn add_membership(component: &mut Value, membership: Membership<'_>) {
    let (word, refusal) = match membership {
        Membership::Active => ("active", None),
        Membership::Refused(refusal) => ("inactive", Some(refusal.to_string())),
        _ => ("pending", None),
    };
    (component["membership"], component["refusal"]) = (word.into(), refusal.into());
}

/// Adds at most `most` scopes, each before its subscopes, with what these links are to them.
pub(super) fn add_scopes(status: &mut Value, broker: &Broker<'_>, links: &[LinkId], most: usize) {
    let mut known: Vec<_> = broker.scopes().collect();
    known.sort_by_cached_key(|it| it.definition.path.as_str().split('/').collect::<Vec<_>>());
    let refused = broker.own_scopes().filter_map(|(id, path)| match broker.scope_standing(id) {
        Ok(ScopeStanding::Refused(refusal)) => {
            Some(json!({ "path": path.as_str(), "refusal": refusal.to_string() }))
        }
        _ => None,
    });
    let refused: Vec<_> = refused.collect();
    let left_out = known.len().saturating_sub(most) + refused.len().saturating_sub(most);
    status["default_scopes"] = broker.default_scopes().map(|path| path.as_str()).collect();
    status["scopes"] = known.iter().take(most).map(|it| scope(it, broker, links)).collect();
    status["scopes_refused"] = refused.into_iter().take(most).collect();
    status["scopes_not_listed"] = left_out.into();
    add_membership(status, broker.membership());
}

fn scope(info: &ScopeInfo<'_>, broker: &Broker<'_>, links: &[LinkId]) -> Value {
    let mut members = Vec::from_iter(info.is_member.then(|| broker.name().as_str()));
    let (mut overlay, mut beyond) = (Vec::new(), Vec::new());
    for &link in links {
        let names = match broker.reach(info.id, link) {
            Ok(Reach::Member) => &mut members,
            Ok(Reach::Overlay) => &mut overlay,
            Ok(Reach::Beyond) => &mut beyond,
            _ => continue,
        };
        names.extend(broker.link_info(link).map(|it| it.name.as_str()));
    }
    let it = &info.definition;
    json!({
        "path": it.path.as_str(),
        "owner": info.owner.map(|id| id.to_string()),
        "selector": it.selector.to_string(),
        "in": it.input.to_string(),
        "out": it.output.to_string(),
        "maps_in": it.entering().next().is_some(),
        "maps_out": it.leaving().next().is_some() || it.attach().next().is_some(),
        "delivery": if it.is_one_of_n { "one-of-n" } else { "all" },
        "needs_approval": it.needs_approval,
        "refusal": info.bar.map(|bar| bar.to_string()),
        "members": members,
        "overlay": overlay,
        "beyond": beyond,
    })
}
