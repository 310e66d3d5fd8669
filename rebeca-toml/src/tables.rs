//! Tables: their keys, and their entries in the order of the file.

use std::borrow::Cow;

use crate::{DeTable, Item, Outcome, Problem, Spanned, nearest, problem};

/// The table of a `[[kind]]` section.
pub(crate) fn section<'a, 'i>(item: &'a Item<'i>, kind: &str) -> Outcome<&'a DeTable<'i>> {
    item.get_ref().as_table().ok_or_else(|| problem(item, format!("expected a [[{kind}]] section")))
}

/// Fails at the first key that is not `known`, and suggests the nearest that is.
pub(crate) fn check_keys(table: &DeTable<'_>, known: &[&str]) -> Outcome<()> {
    let Some(key) = table.keys().find(|key| !known.contains(&key.get_ref().as_ref())) else {
        return Ok(());
    };
    let nearest = nearest(key.get_ref(), known, |it| it).unwrap_or(&"");
    let what = format!("unknown key {:?}; the nearest is {nearest:?}", key.get_ref());
    Err(Problem { span: key.span(), what })
}

type Entry<'a, 'i> = (&'a Spanned<Cow<'i, str>>, &'a Item<'i>);

/// A table's entries in the order in which they are written.
pub(crate) fn entries<'a, 'i>(item: &'a Item<'i>, example: &str) -> Outcome<Vec<Entry<'a, 'i>>> {
    let wrong = || problem(item, format!("expected a table, such as {example}"));
    let mut entries: Vec<_> = item.get_ref().as_table().ok_or_else(wrong)?.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    Ok(entries)
}

/// The same by names, of which TOML takes one with dots for nested tables.
pub(crate) fn named<'a, 'i>(
    item: &'a Item<'i>,
    example: &str,
) -> Outcome<Vec<(String, &'a Item<'i>)>> {
    let mut all = Vec::new();
    for (key, item) in entries(item, example)? {
        let name = key.get_ref();
        if name.is_empty() {
            return Err(Problem { span: key.span(), what: "the name is empty".into() });
        } else if item.get_ref().is_table() {
            let inner = named(item, example)?.into_iter();
            all.extend(inner.map(|(rest, item)| (format!("{name}.{rest}"), item)));
        } else {
            all.push((name.to_string(), item));
        }
    }
    all.sort_by_key(|(_, item)| item.span().start);
    Ok(all)
}
