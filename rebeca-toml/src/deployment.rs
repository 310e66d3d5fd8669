//! A file that says which components there are, and how they are joined.

use std::ops::Range;
use std::path::Path;

use rebeca_core::component::{
    self, Deployment, Flow, List, NoRoom, Placement, ScopePlacement, Space,
};
use rebeca_core::{Attribute, Value};

use crate::scopes::declaration::{attributes, filter, filter_text, name, named};
use crate::{ConfigError, Item, Outcome, Problem, nearest, one_or_more, problem};

/// Each section with the keys that it needs, and the others.
const SECTIONS: [(&str, &[&str], &[&str]); 5] = [
    ("component", &["name", "class"], &["node", "attributes", "scopes"]),
    (
        "scope",
        &["path"],
        &["owner", "node", "selector", "in", "out", "attributes", "group_by", "group_class"],
    ),
    ("subscribe", &["to"], &["filter", "rename"]),
    ("advertise", &["from"], &["filter", "rename", "set"]),
    ("connect", &["from", "to"], &["filter", "rename"]),
];
const SETTINGS: &str = "settings";

impl From<NoRoom> for Problem {
    fn from(_: NoRoom) -> Self {
        Self { span: usize::MAX..usize::MAX, what: "the deployment is too large".into() }
    }
}

/// Where an item of a deployment's list stands, and each of its keys' values.
struct Spans {
    whole: Range<usize>,
    keys: Vec<(String, Range<usize>)>,
}

/// A file's text, and where in that each part of its deployment stands.
#[doc(hidden)]
pub struct DeploymentFile {
    name: String,
    text: String,
    /// By [`List`].
    lists: [Vec<Spans>; 4],
}

fn unknown<'k>(key: &str, span: Range<usize>, known: impl Iterator<Item = &'k str>) -> Problem {
    let nearest = nearest(key, known, |it| it).unwrap_or_default();
    Problem { span, what: format!("unknown key {key:?}; the nearest is {nearest:?}") }
}

/// One section, whose keys are known.
#[derive(Clone, Copy)]
struct Section<'a, 'i>(&'a Item<'i>);

impl<'a, 'i> Section<'a, 'i> {
    fn checked(item: &'a Item<'i>, kind: usize) -> Outcome<Self> {
        let (title, needed, others) = SECTIONS[kind];
        let table = item.get_ref().as_table();
        let table =
            table.ok_or_else(|| problem(item, format!("expected a [[{title}]] section")))?;
        let known = needed.iter().chain(others).copied();
        if let Some(key) = table.keys().find(|key| known.clone().all(|it| it != key.get_ref())) {
            return Err(unknown(key.get_ref(), key.span(), known));
        }
        match needed.iter().find(|&&key| table.get(key).is_none()) {
            Some(key) => Err(problem(item, format!("[[{title}]] needs the key {key:?}"))),
            None => Ok(Self(item)),
        }
    }

    fn spans(self) -> Spans {
        let entries = self.0.get_ref().as_table().into_iter().flatten();
        let keys = entries.map(|(key, item)| (key.get_ref().to_string(), item.span())).collect();
        Spans { whole: self.0.span(), keys }
    }

    /// The default for a key that is not there.
    fn read<T: Default>(
        self,
        key: &str,
        read: impl FnOnce(&'a Item<'i>) -> Outcome<T>,
    ) -> Outcome<T> {
        let value = self.0.get_ref().get(key).map_or_else(|| Ok(T::default()), read);
        value.map_err(|wrong| Problem { what: format!("{key}: {}", wrong.what), ..wrong })
    }

    fn name<'m>(self, key: &str, space: &mut Space<'m>) -> Outcome<&'m str> {
        self.read(key, |item| keep_name(space, item))
    }

    fn attributes<'m>(self, key: &str, space: &mut Space<'m>) -> Outcome<&'m [Attribute<'m>]> {
        self.read(key, |item| keep_attributes(space, item))
    }

    fn filter<'m>(self, key: &str, space: &mut Space<'m>) -> Outcome<&'m str> {
        self.read(key, |item| Ok(space.text(&[filter(item).and(filter_text(item))?])?))
    }

    fn component<'m>(self, space: &mut Space<'m>) -> Outcome<Placement<'m>> {
        Ok(Placement {
            name: self.name("name", space)?,
            class: self.name("class", space)?,
            node: self.name("node", space)?,
            attributes: self.attributes("attributes", space)?,
            scopes: self.read("scopes", |item| space.list(one_or_more(item), keep_name))?,
            state: None,
        })
    }

    fn scope<'m>(self, space: &mut Space<'m>) -> Outcome<ScopePlacement<'m>> {
        Ok(ScopePlacement {
            path: self.name("path", space)?,
            owner: self.name("owner", space)?,
            node: self.name("node", space)?,
            filters: [
                self.filter("selector", space)?,
                self.filter("in", space)?,
                self.filter("out", space)?,
            ],
            attributes: self.attributes("attributes", space)?,
            group_by: self.name("group_by", space)?,
            group_class: self.name("group_class", space)?,
        })
    }

    fn flow<'m>(self, space: &mut Space<'m>) -> Outcome<Flow<'m>> {
        Ok(Flow {
            from: self.name("from", space)?,
            to: self.name("to", space)?,
            filter: self.filter("filter", space)?,
            set: self.attributes("set", space)?,
            rename: self.read("rename", |item| {
                space.list(&named(item, "{ old = \"new\" }")?, |space, (from, to)| {
                    Ok((space.text(&[from])?, keep_name(space, to)?))
                })
            })?,
        })
    }
}

fn keep_name<'m>(space: &mut Space<'m>, item: &Item<'_>) -> Outcome<&'m str> {
    Ok(space.text(&[&name(item)?])?)
}

fn keep_attributes<'m>(space: &mut Space<'m>, item: &Item<'_>) -> Outcome<&'m [Attribute<'m>]> {
    let kept = space.list(&attributes(item)?, |space, owned| {
        let Attribute { name, value } = owned.get();
        let value = match value {
            Value::Boolean(truth) => truth.into(),
            Value::Integer(integer) => integer.into(),
            Value::Double(real) => real.into(),
            Value::Text(text) => space.text(&[text.as_str()])?.into(),
            _ => Value::Opaque,
        };
        Ok::<_, NoRoom>(Attribute::new(space.text(&[name.as_str()])?, value))
    });
    Ok(kept?)
}

impl DeploymentFile {
    /// Gives a deployment the components, scopes, flows and settings of a file.
    pub fn read<'m>(
        path: &Path,
        space: &mut Space<'m>,
        deployment: &mut Deployment<'m>,
    ) -> Result<Self, ConfigError> {
        let (name, text) = (path.display().to_string(), crate::read(path)?);
        let lists = parse(&text, space, deployment).map_err(|it| it.place(&name, &text))?;
        Ok(Self { name, text, lists })
    }

    /// What a container has found wrong, with its line and column where it has any.
    pub fn locate(&self, problem: &component::Problem<'_>, what: String) -> ConfigError {
        let span = problem.place.and_then(|place| {
            let spans = self.lists[place.list as usize].get(place.position as usize)?;
            Some(
                spans
                    .keys
                    .iter()
                    .find(|it| it.0 == place.key)
                    .map_or(&spans.whole, |it| &it.1)
                    .clone(),
            )
        });
        Problem { span: span.unwrap_or(usize::MAX..usize::MAX), what }.place(&self.name, &self.text)
    }
}

fn parse<'m>(
    text: &str,
    space: &mut Space<'m>,
    into: &mut Deployment<'m>,
) -> Outcome<[Vec<Spans>; 4]> {
    let table = crate::parse(text)?;
    let known = SECTIONS.iter().map(|it| it.0).chain([SETTINGS]);
    if let Some(key) = table.keys().find(|key| known.clone().all(|it| it != key.get_ref())) {
        return Err(unknown(key.get_ref(), key.span(), known));
    }
    let sections = |kinds: Range<usize>| {
        let of_kind = |kind: usize| {
            let items = table.get(SECTIONS[kind].0).map_or(&[][..], one_or_more);
            items.iter().map(move |item| Section::checked(item, kind))
        };
        kinds.flat_map(of_kind).collect::<Outcome<Vec<_>>>()
    };
    let [components, scopes, flows] = [sections(0..1)?, sections(1..2)?, sections(2..5)?];
    into.components = space.list(&components, |space, it| it.component(space))?;
    into.scopes = space.list(&scopes, |space, it| it.scope(space))?;
    into.flows = space.list(&flows, |space, it| it.flow(space))?;
    let mut lists = [components, scopes, flows, Vec::new()]
        .map(|sections| sections.into_iter().map(Section::spans).collect::<Vec<_>>());
    if let Some(item) = table.get(SETTINGS) {
        into.settings = keep_attributes(space, item)?;
        let spans =
            named(item, "")?.into_iter().map(|it| Spans { whole: it.1.span(), keys: Vec::new() });
        lists[List::Settings as usize] = spans.collect();
    }
    Ok(lists)
}
