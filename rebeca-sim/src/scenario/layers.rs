//! Variants, the points of a sweep and settings from outside, each laid over the scenario's keys.

use rebeca_toml::{DeTable, DeValue, Item, Outcome, Problem, Spanned, problem};

use super::section::Section;

/// The most parts of a key in a sweep.
const DEEPEST: usize = 8;

/// Sections are joined, and any other value is replaced.
pub(super) fn lay_over<'i>(base: &mut DeTable<'i>, layer: &DeTable<'i>) {
    for (key, item) in layer {
        match (base.get_mut(key.get_ref().as_ref()).map(Item::get_mut), item.get_ref()) {
            (Some(DeValue::Table(base)), DeValue::Table(layer)) => lay_over(base, layer),
            _ => drop(base.insert(key.clone(), item.clone())),
        }
    }
}

/// Turns `KEY=VALUE` into TOML. A value that is not TOML is text. The result starts with `offset`
/// blanks, so that what is wrong in it has no place in the file.
pub(super) fn setting(setting: &str, offset: usize) -> Outcome<String> {
    let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
    let forms = [format!("{key}={value}"), format!("{key}='{value}'")];
    let found =
        forms.into_iter().find(|form| !value.is_empty() && rebeca_toml::parse(form).is_ok());
    found.map(|form| " ".repeat(offset) + &form).ok_or_else(|| Problem {
        span: offset..offset,
        what: format!("expected KEY=VALUE, such as brokers.count=10, not {setting:?}"),
    })
}

/// A key that takes a value for each point.
pub(super) struct Swept<'a, 'i> {
    pub(super) path: String,
    pub(super) values: &'a [Item<'i>],
}

/// The keys of `[sweep]`, in the order of the file. All have the same number of values.
pub(super) fn sweep<'a, 'i>(section: &Section<'a, 'i>) -> Outcome<Vec<Swept<'a, 'i>>> {
    let mut open: Vec<_> =
        section.entries().into_iter().map(|(key, item)| (key.to_owned(), item)).collect();
    let mut found = Vec::new();
    while let Some((path, item)) = open.pop() {
        match item.get_ref() {
            DeValue::Table(table) => {
                open.extend(table.iter().map(|(key, item)| (format!("{path}.{key}"), item)));
            }
            DeValue::Array(values) if !values.is_empty() && path.split('.').count() <= DEEPEST => {
                found.push((item, Swept { path, values }));
            }
            _ => {
                let what = "expected a key with a list of values, such as brokers.count = [10, 20]";
                return Err(problem(item, format!("sweep.{path}: {what}")));
            }
        }
    }
    found.sort_by_key(|(item, _)| item.span().start);
    for [(_, before), (item, swept)] in found.windows(2).map(|pair| [&pair[0], &pair[1]]) {
        let (count, expected) = (swept.values.len(), before.values.len());
        if count != expected {
            let what = format!(
                "sweep.{}: the keys of a sweep move together, but this has {count} values, and {} \
                 has {expected}",
                swept.path, before.path
            );
            return Err(problem(item, what));
        }
    }
    Ok(found.into_iter().map(|(_, swept)| swept).collect())
}

impl<'i> Swept<'_, 'i> {
    /// The layer that sets the key for one point.
    pub(super) fn layer(&self, point: usize) -> DeTable<'i> {
        let mut item = self.values[point].clone();
        let (span, mut table) = (item.span(), DeTable::new());
        for part in self.path.rsplit('.') {
            table = DeTable::new();
            table.insert(Spanned::new(span.clone(), part.to_owned().into()), item);
            item = Item::new(span.clone(), DeValue::Table(table.clone()));
        }
        table
    }
}

/// A value as a table, a CSV file or a plot shows it.
pub(super) fn label(item: &Item<'_>) -> String {
    match item.get_ref() {
        DeValue::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        DeValue::Integer(_) => rebeca_toml::whole(item).unwrap_or_default().to_string(),
        DeValue::Float(number) => number.as_str().trim_start_matches('+').into(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(items) => items.iter().map(label).collect::<Vec<_>>().join("+"),
        DeValue::Table(table) => table.values().map(label).collect::<Vec<_>>().join("+"),
    }
}
