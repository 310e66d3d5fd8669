//! A table of a scenario. Whatever is wrong in it is reported with the whole path of its key.

use std::fmt::Display;
use std::ops::Range;

use rebeca_core::Limits;
use rebeca_toml::{DeTable, Item, Outcome, Problem, problem};

use super::keys::{self, Keys};

const MAX_NAME: usize = 40;

pub(super) struct Section<'a, 'i> {
    /// Empty, or with a dot at its end.
    prefix: String,
    span: Range<usize>,
    /// A section that is left out has no keys.
    table: Option<&'a DeTable<'i>>,
}

impl<'a, 'i> Section<'a, 'i> {
    pub(super) fn top(table: &'a DeTable<'i>, keys: &Keys) -> Outcome<Self> {
        Self { prefix: String::new(), span: 0..0, table: Some(table) }.with_only(keys)
    }

    fn with_only(self, keys: &Keys) -> Outcome<Self> {
        match self.table.into_iter().flatten().find(|(key, _)| !keys.has(key.get_ref())) {
            Some((key, _)) => {
                let what = keys.unknown(&self.path(key.get_ref()), key.get_ref());
                Err(Problem { span: key.span(), what })
            }
            None => Ok(self),
        }
    }

    fn path(&self, key: &str) -> String {
        format!("{}{key}", self.prefix)
    }

    fn item(&self, key: &str) -> Option<&'a Item<'i>> {
        self.table?.get(key)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.item(key).is_some()
    }

    /// What is wrong with a key. If that is left out, the place is the section's.
    pub(super) fn problem(&self, key: &str, what: impl Display) -> Problem {
        let span = self.item(key).map_or(self.span.clone(), Item::span);
        Problem { span, what: format!("{}: {what}", self.path(key)) }
    }

    pub(super) fn require(&self, is_met: bool, key: &str, what: impl Display) -> Outcome<()> {
        if is_met { Ok(()) } else { Err(self.problem(key, what)) }
    }

    pub(super) fn get<T>(
        &self,
        key: &str,
        read: impl Fn(&Item<'_>) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        self.item(key).map(read).transpose().map_err(|Problem { span, what }| Problem {
            span,
            what: format!("{}: {what}", self.path(key)),
        })
    }

    pub(super) fn or<T>(
        &self,
        key: &str,
        read: impl Fn(&Item<'_>) -> Outcome<T>,
        default: T,
    ) -> Outcome<T> {
        Ok(self.get(key, read)?.unwrap_or(default))
    }

    /// One value or a list of them.
    pub(super) fn list<T: Clone>(
        &self,
        key: &str,
        read: impl Fn(&Item<'_>) -> Outcome<T>,
        default: &[T],
    ) -> Outcome<Vec<T>> {
        let list = |item: &Item<'_>| match rebeca_toml::one_or_more(item) {
            [] => Err(problem(item, "the list is empty")),
            items => items.iter().map(&read).collect(),
        };
        self.or(key, list, default.to_vec())
    }

    pub(super) fn limits(&self, mut limits: Limits) -> Outcome<Limits> {
        let unknown = |key: &str| keys::unknown_limit(&self.path(&format!("limits.{key}")), key);
        if let Some(item) = self.item("limits") {
            rebeca_toml::limits(&mut limits, item, &self.path("limits"), unknown)?;
        }
        Ok(limits)
    }

    /// The section under `key`, whatever keys it has.
    pub(super) fn open(&self, key: &str) -> Outcome<Self> {
        let (item, path) = (self.item(key), self.path(key));
        let table = item.and_then(|item| item.get_ref().as_table());
        let expected = format_args!("expected a section, such as [{path}]");
        self.require(table.is_some() == item.is_some(), key, expected)?;
        Ok(Self { prefix: path + ".", span: item.map_or(self.span.clone(), Item::span), table })
    }

    pub(super) fn section(&self, key: &str, keys: &Keys) -> Outcome<Self> {
        self.open(key)?.with_only(keys)
    }

    /// The sections `[key.NAME]`, in the order of the file.
    pub(super) fn named(&self, key: &str, keys: &Keys) -> Outcome<Vec<(&'a str, Self)>> {
        let expected = format_args!("each needs a section with a name, such as [{key}.NAME]");
        let all = self.open(key).map_err(|_| self.problem(key, expected))?;
        let section = |(name, item): (&'a str, &Item<'_>)| {
            all.require(item.get_ref().is_table(), name, expected)?;
            let is_fit = name.starts_with(char::is_alphanumeric)
                && name.chars().count() <= MAX_NAME
                && name.chars().all(|it| it.is_alphanumeric() || " -_+.,:/()&%".contains(it));
            let what = format_args!(
                "a name starts with a letter or a digit, and has at most {MAX_NAME} of them, \
                 blanks and - _ + . , : / ( ) & %"
            );
            all.require(is_fit, name, what)?;
            Ok((name, all.section(name, keys)?))
        };
        all.entries().into_iter().map(section).collect()
    }

    pub(super) fn entries(&self) -> Vec<(&'a str, &'a Item<'i>)> {
        let mut entries: Vec<_> = self.table.into_iter().flatten().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        entries.into_iter().map(|(key, item)| (key.get_ref().as_ref(), item)).collect()
    }

    pub(super) fn table(&self) -> Option<&'a DeTable<'i>> {
        self.table
    }
}
