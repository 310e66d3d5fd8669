//! What one broker has said of itself. It is the broker's own word, so a text may hold any character.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use rebeca_core::management::{Field, Fields, Section, TABLES, Tag};
use rebeca_core::{BrokerId, Filter, Limit};

/// A broker, a link, a subscription or another thing in a report. `docs/wire-format.md` lists the fields
/// of each. One that is missing, as from an older broker, reads as 0 or as empty.
#[derive(Clone, Debug)]
pub struct Item {
    pub(super) section: Section,
    pub(super) number: u32,
    pub(super) clock: Duration,
    pub(super) fields: Vec<u8>,
}

impl Item {
    /// What sort of thing it is.
    pub fn section(&self) -> Section {
        self.section
    }

    /// Its number in its section, which for a link is its slot.
    pub fn slot(&self) -> u32 {
        self.number
    }

    /// For how long its broker had run when it said this.
    pub fn clock(&self) -> Duration {
        self.clock
    }

    /// Its fields with a tag.
    pub fn fields(&self, tag: Tag) -> impl Iterator<Item = Field<'_>> {
        Fields::new(&self.fields).filter(move |field| field.is(tag))
    }

    /// A field that is a number.
    pub fn number(&self, tag: Tag) -> u64 {
        self.fields(tag).next().map_or(0, |field| field.number)
    }

    /// A field that says yes or no.
    pub fn has(&self, tag: Tag) -> bool {
        self.number(tag) != 0
    }

    /// A field that is bytes.
    pub fn bytes(&self, tag: Tag) -> &[u8] {
        self.fields(tag).next().map_or(&[], |field| field.bytes)
    }

    /// A field that is text.
    pub fn text(&self, tag: Tag) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(tag))
    }

    /// A field that is a broker's id.
    pub fn id(&self, tag: Tag) -> BrokerId {
        BrokerId(self.bytes(tag).try_into().map_or(0, u64::from_le_bytes))
    }

    /// Whether a field was too long for a link on the way.
    pub fn lacks(&self, tag: Tag) -> bool {
        self.fields(Tag::LeftOut).any(|field| field.number == tag as u64)
    }

    /// Its filter, unless that was left out or is of a later version.
    pub fn filter(&self) -> Option<Filter<'_>> {
        Filter::from_code(self.bytes(Tag::Code)).ok()
    }

    /// Its filter for people.
    pub fn filter_text(&self) -> String {
        match self.filter() {
            Some(filter) => filter.to_string(),
            None if self.lacks(Tag::Code) => "(too long for a link on the way)".to_owned(),
            None => "(not readable by this version)".to_owned(),
        }
    }
}

/// The items that a broker has given for one question, over all pages.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(super) sections: BTreeMap<Section, Vec<Item>>,
    /// The bits of the sections that have more.
    pub(super) cut: u32,
}

impl Report {
    /// Those of a section, by their slots.
    pub fn items(&self, section: Section) -> &[Item] {
        self.sections.get(&section).map_or(&[], Vec::as_slice)
    }

    /// The one in a slot of a section.
    pub fn item(&self, section: Section, slot: u32) -> Option<&Item> {
        let items = self.items(section);
        items.get(items.binary_search_by_key(&slot, Item::slot).ok()?)
    }

    /// The broker itself.
    pub fn broker(&self) -> Option<&Item> {
        self.items(Section::Broker).first()
    }

    /// Its links, those to transit brokers first.
    pub fn links(&self) -> impl Iterator<Item = &Item> {
        self.items(Section::TransitLinks).iter().chain(self.items(Section::LeafLinks))
    }

    /// The link in a slot.
    pub fn link(&self, slot: u32) -> Option<&Item> {
        self.item(Section::TransitLinks, slot).or_else(|| self.item(Section::LeafLinks, slot))
    }

    /// Each table's limit, how much of it is used, and its capacity.
    pub fn tables(&self) -> impl Iterator<Item = (Limit, u64, u64)> {
        self.items(Section::Tables).iter().filter_map(|it| {
            Some((*TABLES.get(it.number as usize)?, it.number(Tag::Used), it.number(Tag::Capacity)))
        })
    }

    /// The paths of the scopes that the broker or a leaf is in, or in whose overlays a link is.
    pub fn scopes_of<'a>(&'a self, item: &'a Item) -> impl Iterator<Item = Cow<'a, str>> {
        let scope = |field: Field<'_>| self.item(Section::Scopes, field.number.try_into().ok()?);
        item.fields(Tag::Scope).filter_map(scope).map(|scope| scope.text(Tag::Path))
    }

    /// How many more items a section has than are here: 0 if it is whole, and else at least 1.
    pub fn left_out(&self, section: Section) -> u64 {
        let (limit, listed) = match section {
            _ if self.cut & section.bit() == 0 => return 0,
            Section::LeafLinks => (Limit::Links, self.links().count()),
            Section::Scopes => (Limit::Scopes, self.items(section).len()),
            Section::Subscriptions => (Limit::Subscriptions, self.items(section).len()),
            Section::Filters => (Limit::Entries, self.items(section).len()),
            _ => return 1,
        };
        let used = self.tables().find(|table| table.0 == limit).map_or(0, |table| table.1);
        used.saturating_sub(listed as u64).max(1)
    }
}
