//! The `[[role]]` and `[[identity]]` sections.

use std::collections::BTreeMap;
use std::path::Path;

use rebeca_core::{AccessError, Broker, Filter, Identity, Limits, Quotas, Rights};

use crate::component::{OwnedAttribute, attributes};
use crate::values::filter;
use crate::{
    DeTable, Item, Outcome, Problem, Secret, boolean, nearest, one_or_more, problem, size, tables,
    text, whole, with_trial_broker,
};

type Quota = fn(&mut Quotas) -> &mut u32;

const QUOTAS: [(&str, Quota); 10] = [
    ("max_links", |it| &mut it.links),
    ("max_subscriptions", |it| &mut it.subscriptions),
    ("max_filter_bytes", |it| &mut it.filter_bytes),
    ("max_sessions", |it| &mut it.sessions),
    ("max_session_bytes", |it| &mut it.session_bytes),
    ("max_queued_bytes", |it| &mut it.queued_bytes),
    ("max_notification_bytes", |it| &mut it.notification_bytes),
    ("max_rate", |it| &mut it.rate),
    ("max_byte_rate", |it| &mut it.byte_rate),
    ("max_request_rate", |it| &mut it.request_rate),
];

/// The keys of a `[[role]]` section.
pub const ROLE_KEYS: [&str; 20] = {
    let rights = [
        "name", "broker", "publish", "receive", "join", "create", "sessions", "demand", "manage",
        "vote",
    ];
    let (mut keys, mut at) = ([""; 20], 0);
    while at < keys.len() {
        keys[at] = if at < rights.len() { rights[at] } else { QUOTAS[at - rights.len()].0 };
        at += 1;
    }
    keys
};

/// The keys of an `[[identity]]` section.
pub const IDENTITY_KEYS: [&str; 5] = ["name", "role", "token_file", "token_env", "attributes"];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Role {
    /// The code of `publish` and `receive`.
    filters: [Box<[u8]>; 2],
    /// `join`, `create` and `sessions`.
    lists: [Vec<String>; 3],
    /// All the rest.
    rights: Rights<'static>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Person {
    role: String,
    token: Option<Secret>,
    attributes: Vec<OwnedAttribute>,
}

/// The roles and identities of a configuration file. The default is none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccessSettings {
    roles: BTreeMap<String, Role>,
    identities: BTreeMap<String, Person>,
}

impl Role {
    fn read(table: &DeTable<'_>, unknown: &dyn Fn(&str) -> String) -> Outcome<Self> {
        let filters = [(); 2].map(|()| Filter::FALSE.code().into());
        let mut it = Self { filters, lists: Default::default(), rights: Rights::new("") };
        for (key, item) in table {
            let name = key.get_ref().as_ref();
            let read = match (name, QUOTAS.iter().find(|quota| quota.0 == name)) {
                ("name", _) => Ok(()),
                ("broker", _) => boolean(item).map(|is| it.rights.is_broker = is),
                ("demand", _) => boolean(item).map(|may| it.rights.sees_demand = may),
                ("manage", _) => boolean(item).map(|may| it.rights.may_manage = may),
                ("vote", _) => boolean(item).map(|may| it.rights.may_vote = may),
                ("publish", _) => filter(item).map(|code| it.filters[0] = code),
                ("receive", _) => filter(item).map(|code| it.filters[1] = code),
                ("join", _) => list(item).map(|all| it.lists[0] = all),
                ("create", _) => list(item).map(|all| it.lists[1] = all),
                ("sessions", _) => list(item).map(|all| it.lists[2] = all),
                (_, Some((_, field))) => {
                    quota(name, item).map(|most| *field(&mut it.rights.quotas) = most)
                }
                _ => return Err(Problem { span: key.span(), what: unknown(name) }),
            };
            read.map_err(|wrong| Problem { what: format!("{name}: {}", wrong.what), ..wrong })?;
        }
        Ok(it)
    }

    fn set(&self, name: &str, broker: &mut Broker<'_>) -> Result<(), AccessError> {
        let lists: [Vec<_>; 3] =
            self.lists.each_ref().map(|list| list.iter().map(String::as_str).collect());
        let mut rights: Rights<'_> = self.rights;
        [rights.publish, rights.receive] = (self.filters.each_ref())
            .map(|code| Filter::from_code(code).expect("the parser wrote this code"));
        [rights.join, rights.create, rights.sessions] = lists.each_ref().map(Vec::as_slice);
        rights.name = name;
        broker.set_role(&rights)
    }
}

fn list(item: &Item<'_>) -> Outcome<Vec<String>> {
    one_or_more(item).iter().map(|item| Ok(text(item, "plant/*")?.to_owned())).collect()
}

/// Where a quota is none by default, 0 could be taken for "nothing" as well as for "no bound".
fn quota(name: &str, item: &Item<'_>) -> Outcome<u32> {
    let least = u32::from(!matches!(name, "max_links" | "max_sessions"));
    let number = if name.contains("byte") { size(item)? } else { whole(item)? };
    (number.try_into().ok().filter(|&number| number >= least))
        .ok_or_else(|| problem(item, format!("expected from {least} to {}", u32::MAX)))
}

/// The token that `token_file` or `token_env` of a table names. A relative path starts at `folder`.
pub fn token(table: &DeTable<'_>, folder: &Path) -> Outcome<Option<Secret>> {
    if let Some((key, _)) = table.get_key_value("token") {
        let what = "a token is not written here: give token_file or token_env".into();
        return Err(Problem { span: key.span(), what });
    }
    let (item, read) = match (table.get("token_file"), table.get("token_env")) {
        (None, None) => return Ok(None),
        (Some(item), None) => (item, Secret::from_file(&folder.join(text(item, "ann.token")?))),
        (None, Some(item)) => (item, Secret::from_environment(text(item, "ANN_TOKEN")?)),
        (Some(_), Some(item)) => {
            return Err(problem(item, "give token_file or token_env, not both"));
        }
    };
    read.and_then(Secret::into_token).map(Some).map_err(|what| problem(item, what))
}

impl Person {
    fn read(
        section: &Item<'_>,
        table: &DeTable<'_>,
        (folder, roles): (&Path, &BTreeMap<String, Role>),
        unknown: &dyn Fn(&str) -> String,
    ) -> Outcome<Self> {
        let token = token(table, folder)?;
        if let Some(key) = table.keys().find(|key| !IDENTITY_KEYS.contains(&key.get_ref().as_ref()))
        {
            return Err(Problem { span: key.span(), what: unknown(key.get_ref()) });
        }
        let item = table.get("role").ok_or_else(|| problem(section, "it needs a role"))?;
        let role = text(item, "sensor")?;
        if !roles.contains_key(role) {
            let nearest = nearest(role, roles.keys(), |it| it);
            let advice =
                nearest.map_or("add a [[role]]".into(), |it| format!("the nearest is {it:?}"));
            return Err(problem(item, format!("there is no role {role:?}; {advice}")));
        }
        let mut attributes = table.get("attributes").map_or(Ok(Vec::new()), attributes)?;
        // Their order is no reason to end a link.
        attributes.sort_by(|a, b| a.get().name.as_str().cmp(b.get().name.as_str()));
        Ok(Self { role: role.to_owned(), token, attributes })
    }

    fn set(&self, name: &str, broker: &mut Broker<'_>) -> Result<(), AccessError> {
        let attributes: Vec<_> = self.attributes.iter().map(OwnedAttribute::get).collect();
        let mut identity = Identity::new(name, &self.role);
        identity.token = self.token.as_ref().map_or(&[], Secret::expose);
        identity.attributes = &attributes;
        broker.set_identity(&identity)
    }
}

/// Reads the sections of one kind. `read` also tries each on a broker.
fn sections<T>(
    top: &DeTable<'_>,
    kind: &str,
    mut read: impl FnMut(&str, &Item<'_>, &DeTable<'_>) -> Outcome<T>,
) -> Outcome<BTreeMap<String, T>> {
    let mut all = BTreeMap::new();
    for section in top.get(kind).into_iter().flat_map(one_or_more) {
        let table = tables::section(section, kind)?;
        let item = table.get("name");
        let item = item.ok_or_else(|| problem(section, format!("this {kind} needs a name")))?;
        let name = text(item, "sensor")?;
        let read = match all.contains_key(name) {
            true => Err(problem(item, "there is another of that name above")),
            false => read(name, item, table),
        };
        let named = |it: Problem| Problem { what: format!("{kind} {name:?}: {}", it.what), ..it };
        all.insert(name.to_owned(), read.map_err(named)?);
    }
    Ok(all)
}

/// Reads a file's roles and identities, which a broker with these limits has to take. `unknown` says
/// what is wrong with a key in a section of a kind.
pub fn access(
    top: &DeTable<'_>,
    folder: &Path,
    limits: &Limits,
    unknown: impl Fn(&str, &str) -> String,
) -> Outcome<AccessSettings> {
    let Some(first) = top.get("role").or(top.get("identity")) else {
        return Ok(AccessSettings::default());
    };
    let read = with_trial_broker(limits, |trial| {
        let roles = sections(top, "role", |name, item, table| {
            let role = Role::read(table, &|key| unknown(key, "role"))?;
            role.set(name, trial).map(|()| role).map_err(|error| problem(item, error))
        })?;
        let identities = sections(top, "identity", |name, item, table| {
            let it = Person::read(item, table, (folder, &roles), &|key| unknown(key, "identity"))?;
            it.set(name, trial).map(|()| it).map_err(|error| problem(item, error))
        })?;
        // An empty list would leave the broker open to all.
        match roles.is_empty() {
            true => Err(problem(first, "expected at least one [[role]]")),
            false => Ok(AccessSettings { roles, identities }),
        }
    });
    read.map_err(|error| problem(first, error))?
}

impl AccessSettings {
    /// Whether it has no role.
    pub fn is_empty(&self) -> bool {
        self.roles.is_empty()
    }

    /// Gives a broker that has these the `wanted` ones instead. After an error it has a part of each,
    /// and this says which.
    #[doc(hidden)]
    pub fn change(&mut self, wanted: &Self, broker: &mut Broker<'_>) -> Result<(), AccessError> {
        // These go first, since a token may have moved to another identity.
        self.identities.retain(|name, it| {
            let stays = wanted.identities.get(name) == Some(it);
            // The program may have removed it.
            stays || broker.remove_identity(name).is_err_and(|it| it != AccessError::NotFound)
        });
        for (name, role) in &wanted.roles {
            role.set(name, broker)?;
            self.roles.insert(name.clone(), role.clone());
        }
        for (name, person) in &wanted.identities {
            person.set(name, broker)?;
            self.identities.insert(name.clone(), person.clone());
        }
        self.roles.retain(|name, _| {
            wanted.roles.contains_key(name) || broker.remove_role(name) == Err(AccessError::InUse)
        });
        Ok(())
    }
}
