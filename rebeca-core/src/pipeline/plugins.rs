//! Plugins: each is an engine in the broker and a sink on every link.

use super::{Outcome, Passage};
use crate::limits::Limits;
use crate::link::LinkId;
use crate::memory::{Block, Bytes, Size, Table};
use crate::notification::{Attribute, AttributeError, Notification};
use crate::wire::{Carried, Envelope, max_record};

/// What becomes of a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It goes on, with the content of [`Context::replace`] if that was called.
    Pass,
    /// It goes no further this way, and is counted.
    Drop,
}

/// Sees every notification once, before it is routed.
#[allow(unused_variables)]
pub trait Engine {
    /// A notification from the link `source`, or from a publisher here.
    fn process(
        &mut self,
        source: Option<LinkId>,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
    ) -> Verdict {
        Verdict::Pass
    }
}

/// Sees the notifications of each link, in both directions.
#[allow(unused_variables)]
pub trait Sink {
    /// Notifications start to flow on this link, or did before the sink was plugged.
    fn link_up(&mut self, link: LinkId) {}

    /// The link has ended. What it had received may still come to `incoming`.
    fn link_down(&mut self, link: LinkId) {}

    /// A notification has come in, and no engine has seen it.
    fn incoming(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
    ) -> Verdict {
        Verdict::Pass
    }

    /// A notification was routed to this link, which has room for it.
    fn outgoing(
        &mut self,
        link: LinkId,
        notification: &Notification<'_>,
        context: &mut Context<'_>,
    ) -> Verdict {
        Verdict::Pass
    }
}

/// A feature. The one plugged first is nearest to the links: it is the first to see what comes in,
/// and the last to see what goes out.
pub trait Plugin: Engine + Sink + Send {
    /// The name by which it is unplugged.
    fn name(&self) -> &str;
}

/// What a plugin may do to the notification that it is looking at.
pub struct Context<'a> {
    envelope: &'a Envelope<'a>,
    buffer: &'a mut [u8],
    limit: usize,
    replaced: Option<usize>,
}

impl Context<'_> {
    /// Gives the notification other attributes and another payload. It keeps its id and its time.
    /// After an error it is as it came.
    pub fn replace<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
    ) -> Result<(), AttributeError> {
        let encoded = self.envelope.encode(attributes.into_iter(), payload, self.limit, |length| {
            self.replaced = Some(length);
            self.buffer.get_mut(..length)
        });
        encoded.map(drop).inspect_err(|_| self.replaced = None)
    }
}

pub(crate) struct Pipeline<'m> {
    plugins: Table<'m, &'m mut dyn Plugin>,
    /// The latest replacement, and room for the next.
    current: Bytes<'m>,
    spare: Bytes<'m>,
    /// The length of the record in `current`, if the notification at hand was replaced.
    replaced: Option<usize>,
    limit: usize,
}

type Stage<'s> = &'s dyn Fn(&mut dyn Plugin, &Notification<'_>, &mut Context<'_>) -> Verdict;

impl<'m> Pipeline<'m> {
    fn buffer_bytes(limits: &Limits) -> usize {
        if limits.plugins == 0 { 0 } else { max_record(limits) }
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        Size::table::<&mut dyn Plugin>(limits.plugins)
            + Size::bytes(Self::buffer_bytes(limits)).times(2)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            plugins: block.table(limits.plugins),
            current: Bytes::new(block, Self::buffer_bytes(limits)),
            spare: Bytes::new(block, Self::buffer_bytes(limits)),
            replaced: None,
            limit: limits.notification_bytes as usize,
        }
    }

    pub(crate) fn len(&self) -> u32 {
        self.plugins.len() as u32
    }

    pub(crate) fn plug(&mut self, plugin: &'m mut dyn Plugin) -> Option<&mut dyn Plugin> {
        self.plugins.push(plugin).ok()?;
        Some(&mut **self.plugins.last_mut()?)
    }

    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.plugins.iter().position(|plugin| plugin.name() == name)
    }

    pub(crate) fn unplug(&mut self, name: &str) -> Option<&'m mut dyn Plugin> {
        self.position(name).map(|position| self.plugins.remove(position))
    }

    pub(crate) fn link_changed(&mut self, link: LinkId, is_up: bool) {
        for plugin in self.plugins.iter_mut() {
            if is_up { plugin.link_up(link) } else { plugin.link_down(link) }
        }
    }

    #[inline]
    pub(crate) fn run(&mut self, passage: Passage, carried: &Carried<'_>) -> Outcome {
        if self.plugins.is_empty() {
            return Outcome::Unchanged;
        }
        self.replaced = None;
        let mut all = 0..self.plugins.len();
        let mut passes = |at: usize, stage: Stage<'_>| self.step(at, stage, carried);
        let passed = match passage {
            Passage::Inbound(source) => {
                source.is_none_or(|link| {
                    all.clone()
                        .all(|at| passes(at, &|sink, n, context| sink.incoming(link, n, context)))
                }) && all
                    .all(|at| passes(at, &|engine, n, context| engine.process(source, n, context)))
            }
            Passage::Outbound(link) => {
                all.rev().all(|at| passes(at, &|sink, n, context| sink.outgoing(link, n, context)))
            }
        };
        match (passed, self.replaced) {
            (false, _) => Outcome::Dropped,
            (true, None) => Outcome::Unchanged,
            (true, Some(_)) => Outcome::Replaced,
        }
    }

    /// The record that the last run ended with, if that was not the one it began with.
    pub(crate) fn replacement(&self) -> Option<&[u8]> {
        self.replaced.map(|length| self.current.get(0..length))
    }

    /// Shows one plugin the original, or what has replaced it.
    fn step(&mut self, at: usize, stage: Stage<'_>, original: &Carried<'_>) -> bool {
        let replacement =
            self.replaced.and_then(|length| Carried::read(self.current.get(0..length)));
        let notification = replacement.as_ref().unwrap_or(original).notification();
        let buffer = self.spare.get_mut(0..self.spare.capacity());
        let mut context =
            Context { envelope: &original.envelope, buffer, limit: self.limit, replaced: None };
        let verdict = stage(&mut *self.plugins[at], &notification, &mut context);
        if let Some(length) = context.replaced {
            core::mem::swap(&mut self.current, &mut self.spare);
            self.replaced = Some(length);
        }
        verdict == Verdict::Pass
    }
}
