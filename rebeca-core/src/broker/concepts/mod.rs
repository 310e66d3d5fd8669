//! Concepts in the broker. They concern its own program alone: what it forwards stays as it is.

#[cfg(all(feature = "components", feature = "scopes"))]
mod components;
mod define;
mod notifications;
mod subscriptions;

use core::mem;

use super::{Broker, Event};
use crate::concept::{ConceptError, ConceptFault, Originals, Vocabulary, Word, start_of};
use crate::limits::Limits;
use crate::memory::{Block, Bytes, Size, push_with};
use crate::time::Instant;
use crate::wire::max_record;

/// What was last reported.
#[derive(Default)]
struct Trouble {
    fault: Option<ConceptFault>,
    word: Word,
    is_untold: bool,
}

impl Trouble {
    /// One that has not been told is kept.
    fn note(&mut self, error: ConceptError<'_>) {
        if !mem::replace(&mut self.is_untold, true) {
            self.fault = Some(error.fault);
            self.word = Word::from_slice(start_of(error.word.0)).unwrap_or_default();
        }
    }
}

struct State<'m> {
    vocabulary: Vocabulary<'m>,
    originals: Originals<'m>,
    /// A copy of a filter as it was given.
    given: Bytes<'m>,
    /// A filter in the common terms, and for the publishers.
    filters: [Bytes<'m>; 2],
    /// A notification's attributes, and then those with their labels or its whole record.
    attributes: Bytes<'m>,
    record: Bytes<'m>,
    /// A digest of the attributes of the program's scopes, unless they have to be read again anyway.
    #[cfg(feature = "scopes")]
    context: Option<u64>,
    /// Counts the changes of the vocabulary, which the leaves of components follow.
    #[cfg(all(feature = "components", feature = "scopes"))]
    edition: u32,
    /// When to try again for the subscriptions that lag behind the vocabulary.
    retry: Option<Instant>,
    trouble: Trouble,
    unconverted: u64,
    /// Until then, a value that cannot be converted is only counted.
    quiet_until: Instant,
}

#[derive(Default)]
pub(super) struct Concepts<'m> {
    /// There is none if `limits.concept_bytes` is 0.
    state: Option<&'m mut State<'m>>,
    /// There is a vocabulary, or a filter that was rewritten for one.
    is_on: bool,
}

impl<'m> Concepts<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        if limits.concept_bytes == 0 {
            return Size::bytes(0);
        }
        let frame = limits.frame_bytes as usize;
        Size::table::<State<'_>>(1)
            + Vocabulary::size(limits.concept_bytes)
            + Originals::size(limits.subscriptions)
            + Size::bytes(frame).times(2)
            + Size::bytes(2 * frame)
            + Size::bytes(limits.notification_bytes as usize)
            + Size::bytes(max_record(limits))
    }

    #[inline(never)]
    pub(super) fn start(&mut self, block: &mut Block<'m>, limits: &Limits) {
        if limits.concept_bytes == 0 {
            return;
        }
        let (frame, place) = (limits.frame_bytes as usize, block.table(1));
        push_with(place, || State {
            vocabulary: Vocabulary::new(block, limits.concept_bytes),
            originals: Originals::new(block, limits.subscriptions),
            given: Bytes::new(block, frame),
            filters: [frame, 2 * frame].map(|length| Bytes::new(block, length)),
            attributes: Bytes::new(block, limits.notification_bytes as usize),
            record: Bytes::new(block, max_record(limits)),
            #[cfg(feature = "scopes")]
            context: None,
            #[cfg(all(feature = "components", feature = "scopes"))]
            edition: 0,
            retry: None,
            trouble: Trouble::default(),
            unconverted: 0,
            quiet_until: Instant::ZERO,
        });
        self.state = place.first_mut();
    }

    #[inline(always)]
    pub(super) fn is_on(&self) -> bool {
        self.is_on
    }

    fn review(&mut self) {
        self.is_on = (self.state.as_ref())
            .is_some_and(|it| !it.vocabulary.is_empty() || it.originals.all().next().is_some());
    }

    pub(super) fn bytes_used(&self) -> u32 {
        self.state.as_ref().map_or(0, |it| it.vocabulary.bytes_used())
    }

    /// Whether translation may change one of these attributes, which have commas between them.
    pub(super) fn touch_any(&self, names: &str) -> bool {
        let mut names = names.as_bytes().split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
        self.state.as_ref().is_some_and(|it| names.any(|name| it.vocabulary.touches(name)))
    }

    #[cfg(feature = "transactions")]
    pub(super) fn concern(&self, filter: crate::filter::Filter<'_>) -> bool {
        self.state.as_ref().is_some_and(|it| it.vocabulary.concerns(filter))
    }

    /// Whether a filter called this function before it was rewritten.
    #[cfg(feature = "plugins")]
    pub(super) fn call(&self, function: &str) -> bool {
        let originals = self.state.iter().flat_map(|it| it.originals.all());
        originals.flat_map(|it| it.given().calls()).any(|call| call.name.0 == function.as_bytes())
    }

    #[inline]
    pub(super) fn has_news(&self) -> bool {
        self.state.as_ref().is_some_and(|it| it.trouble.is_untold)
    }

    #[inline]
    pub(super) fn poll_event(&mut self) -> Option<Event> {
        mem::take(&mut self.state.as_mut()?.trouble.is_untold).then_some(Event::ConceptTrouble)
    }
}

impl Broker<'_> {
    /// Runs before subscriptions are told that they are in force, so that none is for another context.
    #[inline]
    pub(super) fn settle_concepts(&mut self) {
        #[cfg(feature = "scopes")]
        if self.scoping.get().is_some_and(|scopes| scopes.news.membership) {
            self.follow_context();
        }
        if self.concepts.is_on {
            self.retry_renewing();
        }
    }

    #[cfg(feature = "scopes")]
    #[inline(never)]
    fn follow_context(&mut self) {
        let (Some(state), Some(scopes)) = (&mut self.concepts.state, self.scoping.get()) else {
            return;
        };
        // While the program is in no scopes that count, it keeps the context that it had.
        let Some(set) = scopes.set_of(crate::scope::OWN) else { return };
        let digest =
            scopes.attributes_in(set).fold(0, |sum, it| crate::memory::mix_bytes(sum, it.0));
        if state.context.replace(digest) != Some(digest) {
            self.read_context();
            _ = self.renew_all();
        }
    }

    /// What the scopes' attributes mean depends on the vocabulary.
    #[cfg(feature = "scopes")]
    fn read_context(&mut self) {
        let (Some(state), Some(scopes)) = (&mut self.concepts.state, self.scoping.get()) else {
            return;
        };
        let Some(set) = scopes.set_of(crate::scope::OWN) else { return state.context = None };
        state.vocabulary.leave_context();
        state.vocabulary.enter_context(scopes, set, &mut |error| state.trouble.note(error));
    }
}
