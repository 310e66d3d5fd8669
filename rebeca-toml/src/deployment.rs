//! A file that says which components there are, and how they are joined.

use std::ops::Range;
use std::path::Path;

use rebeca_core::component::{
    self, Deployment, Flow, List, NoRoom, Placement, ScopePlacement, Space,
};
use rebeca_core::{Attribute, Value};

use crate::component::attributes;
use crate::tables::{self, check_keys, named};
use crate::values::{filter, filter_text, name};
use crate::{ConfigError, DeTable, Item, Outcome, Problem, one_or_more, problem};

/// A kind of section, with the keys that it needs, and the others.
struct Kind {
    title: &'static str,
    needed: &'static [&'static str],
    others: &'static [&'static str],
}

const COMPONENT: Kind = Kind {
    title: "component",
    needed: &["name", "class"],
    others: &["node", "attributes", "scopes"],
};
const SCOPE: Kind = Kind {
    title: "scope",
    needed: &["path"],
    others: &["owner", "node", "selector", "in", "out", "attributes", "group_by", "group_class"],
};
const FLOWS: [Kind; 3] = [
    Kind { title: "subscribe", needed: &["to"], others: &["filter", "rename"] },
    Kind { title: "advertise", needed: &["from"], others: &["filter", "rename", "set"] },
    Kind { title: "connect", needed: &["from", "to"], others: &["filter", "rename"] },
];
const SETTINGS: &str = "settings";
/// Outside any text, so that an error has no line and column.
const NOWHERE: Range<usize> = usize::MAX..usize::MAX;

impl From<NoRoom> for Problem {
    fn from(_: NoRoom) -> Self {
        Self { span: NOWHERE, what: "the deployment is too large".into() }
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

/// One section, whose keys are known.
#[derive(Clone, Copy)]
struct Section<'a, 'i>(&'a Item<'i>);

impl<'a, 'i> Section<'a, 'i> {
    /// Those of a file that are of these kinds, one kind after another.
    fn all(file: &'a DeTable<'i>, kinds: &[Kind]) -> Outcome<Vec<Self>> {
        let all = kinds.iter().flat_map(|kind| {
            let items = file.get(kind.title).into_iter().flat_map(one_or_more);
            items.map(move |item| Self::checked(item, kind))
        });
        all.collect()
    }

    fn checked(item: &'a Item<'i>, &Kind { title, needed, others }: &Kind) -> Outcome<Self> {
        let table = tables::section(item, title)?;
        check_keys(table, &[needed, others].concat())?;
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
            let of_key = spans.keys.iter().find(|(key, _)| key == place.key);
            Some(of_key.map_or(&spans.whole, |(_, span)| span).clone())
        });
        Problem { span: span.unwrap_or(NOWHERE), what }.place(&self.name, &self.text)
    }
}

fn parse<'m>(
    text: &str,
    space: &mut Space<'m>,
    into: &mut Deployment<'m>,
) -> Outcome<[Vec<Spans>; 4]> {
    let table = crate::parse(text)?;
    let titles = [COMPONENT, SCOPE].into_iter().chain(FLOWS).map(|kind| kind.title);
    check_keys(&table, &Vec::from_iter(titles.chain([SETTINGS])))?;
    let components = Section::all(&table, &[COMPONENT])?;
    let scopes = Section::all(&table, &[SCOPE])?;
    let flows = Section::all(&table, &FLOWS)?;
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
