//! A notification's way out of some scopes and into others (Definitions 18 and 22 of the thesis).

use super::definition::{Definition, is_value_of, write_prefixed};
use super::mapping::{Mapped, Mapping, write_raw};
use super::tag::{self, Tag};
use super::{Kind, ScopeSet, Scopes};
use crate::encoding::Writer;
use crate::limits::Limits;
use crate::memory::{Block, Bytes, NIL, Size};
use crate::notification::{AttributeError, Attributes, MAX_ATTRIBUTES, Text, Value};
use crate::wire::SCOPE_EXTENSION;

/// A side of a scope's interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, clippy::exhaustive_enums)]
pub enum Boundary {
    In,
    Out,
}

/// What stops a notification at a boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// The interface's filter.
    Filter,
    /// A function in the mapping.
    Function,
    /// The mapping makes it larger than `limits.notification_bytes`, or not valid.
    TooLarge,
}

#[derive(Clone, Copy)]
pub(crate) struct Content<'a> {
    pub(crate) attributes: Attributes<'a>,
    pub(crate) payload: &'a [u8],
}

/// A notification as it is at this broker.
pub(crate) struct Journey<'a> {
    pub(crate) set: ScopeSet,
    pub(crate) content: Content<'a>,
    /// Its publisher is a component here, and it has no tag yet.
    pub(super) tag: Option<Tag<'a>>,
}

/// Two buffers between which a notification goes back and forth while it is mapped.
#[derive(Default)]
pub(crate) struct Workbench<'m> {
    buffers: [Bytes<'m>; 2],
    /// The lengths of what the first holds: attributes, and a payload unless that is the original.
    held: Option<(usize, Option<usize>)>,
}

impl<'m> Workbench<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Size::bytes(limits.notification_bytes as usize).times(2)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            buffers: [(); 2].map(|()| Bytes::new(block, limits.notification_bytes as usize)),
            held: None,
        }
    }

    fn content<'a>(
        held: Option<(usize, Option<usize>)>,
        buffer: &'a Bytes<'_>,
        original: Content<'a>,
    ) -> Content<'a> {
        held.map_or(original, |(length, payload)| Content {
            attributes: Attributes(buffer.get(0..length)),
            payload: payload.map_or(original.payload, |more| buffer.get(length..length + more)),
        })
    }

    pub(crate) fn current<'a>(&'a self, original: Content<'a>) -> Content<'a> {
        Self::content(self.held, &self.buffers[0], original)
    }

    pub(super) fn edit(
        &mut self,
        original: Content<'_>,
        edit: &dyn Fn(Attributes<'_>, &mut Writer<'_>),
    ) -> Result<(), Stop> {
        let [from, to] = &mut self.buffers;
        let (content, payload) =
            (Self::content(self.held, from, original), self.held.and_then(|it| it.1));
        let mut measure = Writer::new(&mut []);
        edit(content.attributes, &mut measure);
        if measure.length() + content.payload.len() > to.capacity() {
            return Err(Stop::TooLarge);
        }
        let mut writer = Writer::new(to.get_mut(0..measure.length() + payload.unwrap_or(0)));
        edit(content.attributes, &mut writer);
        writer.bytes(&content.payload[..payload.unwrap_or(0)]);
        self.held = Some((measure.length(), payload));
        self.buffers.swap(0, 1);
        let is_too_many = measure.length() > 2 * MAX_ATTRIBUTES
            && self.current(original).attributes.iter().count() > MAX_ATTRIBUTES;
        if is_too_many { Err(Stop::TooLarge) } else { Ok(()) }
    }

    fn call(&mut self, original: Content<'_>, mapper: &dyn super::Mapper) -> Result<(), Stop> {
        let [from, to] = &mut self.buffers;
        let content = Self::content(self.held, from, original);
        let mut result = Mapped { buffer: to.get_mut(0..to.capacity()), written: None };
        mapper.map(content.attributes, content.payload, &mut result);
        let written: Result<_, AttributeError> = result.written.ok_or(Stop::Function)?;
        self.held = Some(
            written.map(|(length, payload)| (length, Some(payload))).map_err(|_| Stop::TooLarge)?,
        );
        self.buffers.swap(0, 1);
        Ok(())
    }
}

/// Where a notification was stopped.
pub(crate) type Stopped = (u16, Boundary, Stop);

impl Scopes<'_> {
    /// `None` if it is not to be routed: its publisher is inactive, or one of its scopes has gone.
    pub(crate) fn journey<'a>(
        &self,
        party: usize,
        extensions: &'a [u8],
        content: Content<'a>,
    ) -> Option<Journey<'a>> {
        if matches!(self.kind(party), Kind::Component { .. }) {
            return Some(Journey::new(self.set_of(party)?.clone(), content));
        }
        let tag = Tag::among(extensions).filter(|tag| !tag.is_blurred)?;
        Some(Journey { set: self.set_in(&tag)?, content, tag: Some(tag) })
    }

    /// Whether anything is mapped on the way from one set of scopes to another.
    pub(crate) fn is_mapped(&self, from: &ScopeSet, to: &ScopeSet) -> bool {
        self.directory.mapping != [0; 2]
            && (from.iter().any(|it| self.scope(*it).maps_out && !to.contains(it))
                || to.iter().any(|it| self.scope(*it).maps_in && !from.contains(it)))
    }

    /// What a notification is for those in `to`. It leaves scopes from the inside, and then enters
    /// from the outside.
    pub(crate) fn cross<'a>(
        &self,
        journey: &Journey<'a>,
        to: &ScopeSet,
        bench: &'a mut Workbench<'_>,
    ) -> Result<Content<'a>, Stopped> {
        bench.held = None;
        let left = journey.set.iter().rev().filter(|it| !to.contains(it));
        let entered = to.iter().filter(|it| !journey.set.contains(it));
        for (&slot, side) in
            left.map(|it| (it, Boundary::Out)).chain(entered.map(|it| (it, Boundary::In)))
        {
            self.pass(journey, slot, side, bench).map_err(|stop| (slot, side, stop))?;
        }
        Ok(bench.current(journey.content))
    }

    pub(super) fn pass(
        &self,
        journey: &Journey<'_>,
        slot: u16,
        side: Boundary,
        bench: &mut Workbench<'_>,
    ) -> Result<(), Stop> {
        let (definition, original) = (self.definition(slot), journey.content);
        let (filter, steps) = match side {
            Boundary::In => (definition.input, definition.entering),
            Boundary::Out => (definition.output, definition.leaving),
        };
        if !filter.matches(bench.current(original).attributes) {
            return Err(Stop::Filter);
        }
        for name in definition.attach().filter(|_| side == Boundary::Out) {
            bench.edit(original, &|attributes, writer| {
                let others = attributes.raw().filter(|it| !is_value_of(name, it.0.0));
                others.for_each(|(name, value)| write_raw(name, value, writer));
                self.write_attached(journey, name, writer);
            })?;
        }
        steps.into_iter().try_for_each(|step| match step {
            Mapping::Call(name) => bench.call(original, self.mapper(name).ok_or(Stop::Function)?),
            _ => bench.edit(original, &|attributes, writer| step.apply(attributes, writer)),
        })
    }

    /// The values of an attribute for a component in these scopes: one for each innermost scope, which
    /// inherits what it does not set (Definitions 20 and 21). None comes twice.
    pub(crate) fn values<'a>(
        &'a self,
        set: &'a ScopeSet,
        name: Text<'a>,
    ) -> impl Iterator<Item = Value<'a>> {
        let is_innermost =
            move |slot: &&u16| !set.iter().any(|&it| self.scope(it).parent == u32::from(**slot));
        let all = set.iter().filter(is_innermost).filter_map(move |&slot| {
            let parent =
                |&slot: &u32| Some(self.directory.scopes[slot].parent).filter(|&it| it != NIL);
            core::iter::successors(Some(slot.into()), parent)
                .find_map(|slot| self.definition(slot as u16).attributes.find(name.0))
        });
        let earlier = all.clone();
        all.enumerate()
            .filter(move |&(at, value)| !earlier.clone().take(at).any(|it| it == value))
            .map(|it| it.1)
    }

    fn write_attached(&self, journey: &Journey<'_>, name: Text<'_>, writer: &mut Writer<'_>) {
        if let Some(tag) = journey.tag {
            let own = tag.attached.raw().filter(|it| is_value_of(name, it.0.0));
            return own.for_each(|(name, value)| write_raw(name, value, writer));
        }
        for (nth, value) in (1u8..).zip(self.values(&journey.set, name)) {
            let digits = [b'0' + nth / 10, b'0' + nth % 10];
            let suffix: [&[u8]; 2] =
                if nth == 1 { [&[]; 2] } else { [b".", &digits[usize::from(nth < 10)..]] };
            write_prefixed(writer, &|to| {
                [name.0, suffix[0], suffix[1]].iter().for_each(|it| to.bytes(it))
            });
            value.write(writer);
        }
    }

    /// The scopes that a notification is in once it has gone to a party. `None` if it does not go.
    pub(crate) fn set_at(&self, journey: &Journey<'_>, party: usize) -> Option<ScopeSet> {
        match self.kind(party) {
            Kind::Component { .. } => self.set_of(party).cloned(),
            Kind::Peer => Some(self.kept(&journey.set, party)),
            _ => Some(ScopeSet::new()),
        }
    }

    /// Writes the hop extensions of a notification that goes to a party, in the scopes `kept`.
    pub(crate) fn write_extensions(
        &self,
        journey: &Journey<'_>,
        (party, kept): (usize, &ScopeSet),
        before: &[u8],
        writer: &mut Writer<'_>,
    ) {
        tag::write_others(before, writer);
        let served = || self.served_at(journey, party);
        if self.kind(party) != Kind::Peer || (kept.is_empty() && served().next().is_none()) {
            return;
        }
        let names = kept.iter().flat_map(|&slot| self.definition(slot).attach());
        writer.byte(SCOPE_EXTENSION);
        write_prefixed(writer, &|writer| {
            self.write_ids(kept, writer);
            if served().next().is_some() || names.clone().next().is_some() {
                write_prefixed(writer, &|to| served().for_each(|id| to.bytes(&id)));
            }
            for (at, name) in names.clone().enumerate() {
                if !names.clone().take(at).any(|earlier| earlier == name) {
                    self.write_attached(journey, name, writer);
                }
            }
        });
    }

    /// The scopes of a set that map what leaves.
    pub(crate) fn mapping_out(&self, set: &ScopeSet) -> ScopeSet {
        set.iter().copied().filter(|&slot| self.scope(slot).maps_out).collect()
    }

    /// Whether the order matters in which a notification leaves its scopes. Among unrelated ones that
    /// order is the overlays', which no one broker knows.
    pub(crate) fn is_tangled(&self, set: &ScopeSet) -> bool {
        let disturbs = |one: &Definition<'_>, other: &Definition<'_>| {
            let changes = |name: &[u8]| one.changes_on_leaving(name);
            !one.is_above(other)
                && !other.is_above(one)
                && (other.output.mentions(&changes) || other.leaving.touch_any(&changes))
        };
        self.mapping_out(set).iter().any(|&one| {
            set.iter().any(|&other| {
                other != one && disturbs(&self.definition(one), &self.definition(other))
            })
        })
    }

    /// Whether a peer gets a notification that is still to be mapped, because its filters cannot say.
    pub(crate) fn is_in_doubt(
        &self,
        journey: &Journey<'_>,
        party: usize,
        is_tangled: bool,
    ) -> bool {
        let peer = &self.parties[party];
        peer.kind == Kind::Peer
            && peer.overlays > 0
            && (peer.has_blurred || is_tangled && !self.kept(&journey.set, party).is_empty())
    }

    pub(crate) fn parties(&self) -> usize {
        self.parties.len()
    }

    pub(crate) fn has_mappings(&self) -> bool {
        self.directory.mapping != [0; 2]
    }

    /// The filters of the boundaries between two sets of scopes.
    #[cfg(all(feature = "streaks", not(target_os = "none")))]
    pub(crate) fn filters_between(
        &self,
        from: &ScopeSet,
        to: &ScopeSet,
    ) -> impl Iterator<Item = crate::filter::Filter<'_>> {
        let left = from.iter().filter(|it| !to.contains(it)).map(|&it| self.definition(it).output);
        left.chain(to.iter().filter(|it| !from.contains(it)).map(|&it| self.definition(it).input))
    }

    /// The attributes after the boundaries of these scopes, which all map what leaves.
    pub(crate) fn preview<'a>(
        &self,
        journey: &Journey<'a>,
        left: impl Iterator<Item = u16>,
        bench: &'a mut Workbench<'_>,
    ) -> Option<Attributes<'a>> {
        bench.held = None;
        left.into_iter()
            .try_for_each(|slot| self.pass(journey, slot, Boundary::Out, bench))
            .ok()?;
        Some(bench.current(journey.content).attributes)
    }
}

impl<'a> Journey<'a> {
    /// That of a notification which a component in these scopes publishes.
    pub(crate) fn new(set: ScopeSet, content: Content<'a>) -> Self {
        Self { set, content, tag: None }
    }
}
