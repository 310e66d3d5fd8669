//! One `[[scope]]` section.

use rebeca_core::{Filter, Mapping, ScopeDefinition};

use crate::component::{OwnedAttribute, attributes};
use crate::tables::{entries, named};
use crate::values::{filter, name, names};
use crate::{DeTable, Item, Outcome, Problem, nearest, one_or_more, problem, text};

/// The keys of a `[[scope]]` section.
pub const SCOPE_KEYS: [&str; 9] =
    ["path", "selector", "in", "out", "attributes", "attach", "map_in", "map_out", "delivery"];

#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Set(OwnedAttribute),
    Rename(String, String),
    Remove(String),
    Call(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Declaration {
    /// The code of the selector, `in` and `out`.
    filters: [Box<[u8]>; 3],
    attributes: Vec<OwnedAttribute>,
    attach: Vec<String>,
    /// `map_in` and `map_out`.
    mappings: [Vec<Step>; 2],
    is_one_of_n: bool,
}

impl Declaration {
    /// Reads all but the path. `unknown` says what is wrong with a key that it does not have.
    pub(super) fn read(table: &DeTable<'_>, unknown: &dyn Fn(&str) -> String) -> Outcome<Self> {
        let mut it = Self {
            filters: [(); 3].map(|()| Filter::FALSE.code().into()),
            attributes: Vec::new(),
            attach: Vec::new(),
            mappings: Default::default(),
            is_one_of_n: false,
        };
        for (key, item) in table {
            let name = key.get_ref().as_ref();
            let read = match name {
                "path" => Ok(()),
                "selector" => filter(item).map(|code| it.filters[0] = code),
                "in" => filter(item).map(|code| it.filters[1] = code),
                "out" => filter(item).map(|code| it.filters[2] = code),
                "attributes" => attributes(item).map(|all| it.attributes = all),
                "attach" => names(item).map(|all| it.attach = all),
                "map_in" => mapping(item).map(|steps| it.mappings[0] = steps),
                "map_out" => mapping(item).map(|steps| it.mappings[1] = steps),
                "delivery" => is_one_of_n(item).map(|is| it.is_one_of_n = is),
                _ => return Err(Problem { span: key.span(), what: unknown(name) }),
            };
            read.map_err(|wrong| Problem { what: format!("{name}: {}", wrong.what), ..wrong })?;
        }
        // Brokers compare definitions by their bytes, and this order means nothing.
        it.attributes.sort_by(|a, b| a.get().name.as_str().cmp(b.get().name.as_str()));
        Ok(it)
    }

    pub(super) fn with<T>(&self, path: &str, call: impl FnOnce(&ScopeDefinition<'_>) -> T) -> T {
        let attributes: Vec<_> = self.attributes.iter().map(OwnedAttribute::get).collect();
        let attach: Vec<_> = self.attach.iter().map(String::as_str).collect();
        let [entering, leaving]: [Vec<_>; 2] =
            self.mappings.each_ref().map(|steps| steps.iter().map(Step::get).collect());
        let mut it = ScopeDefinition::new(path);
        [it.selector, it.input, it.output] = (self.filters.each_ref())
            .map(|code| Filter::from_code(code).expect("the parser wrote this code"));
        (it.attributes, it.attach, it.entering, it.leaving) =
            (&attributes, &attach, &entering, &leaving);
        it.is_one_of_n = self.is_one_of_n;
        call(&it)
    }
}

impl Step {
    fn get(&self) -> Mapping<'_> {
        match self {
            Self::Set(attribute) => Mapping::Set(attribute.get()),
            Self::Rename(from, to) => {
                Mapping::Rename { from: from.as_str().into(), to: to.as_str().into() }
            }
            Self::Remove(name) => Mapping::Remove(name.as_str().into()),
            Self::Call(name) => Mapping::Call(name.as_str().into()),
        }
    }
}

fn is_one_of_n(item: &Item<'_>) -> Outcome<bool> {
    match text(item, "one-of-n")?.to_ascii_lowercase().as_str() {
        "all" => Ok(false),
        "one-of-n" => Ok(true),
        _ => Err(problem(item, "expected \"all\" or \"one-of-n\"")),
    }
}

fn mapping(item: &Item<'_>) -> Outcome<Vec<Step>> {
    let mut steps = Vec::new();
    for table in one_or_more(item) {
        for (key, item) in entries(table, "{ remove = \"secret\" }")? {
            match key.get_ref().as_ref() {
                "set" => steps.extend(attributes(item)?.into_iter().map(Step::Set)),
                "rename" => {
                    for (from, to) in named(item, "{ old = \"new\" }")? {
                        steps.push(Step::Rename(from, name(to)?));
                    }
                }
                "remove" => steps.extend(names(item)?.into_iter().map(Step::Remove)),
                "call" => steps.extend(names(item)?.into_iter().map(Step::Call)),
                other => {
                    let nearest = nearest(other, ["set", "rename", "remove", "call"], |it| it);
                    let what = format!(
                        "unknown step {other:?}; the nearest is {:?}",
                        nearest.unwrap_or_default()
                    );
                    return Err(Problem { span: key.span(), what });
                }
            }
        }
    }
    Ok(steps)
}
