//! Labeling what the program publishes, and translating what it is delivered.

use super::State;
use crate::broker::Broker;
use crate::broker::targets::Target;
use crate::concept::{Holder, Originals};
use crate::encoding::Writer;
use crate::filter::Filter;
use crate::link::{Admission, Source};
use crate::memory::{Bytes, NIL};
use crate::notification::{Attribute, AttributeError, Attributes, MAX_ATTRIBUTES};
use crate::time::{Duration, Instant};
use crate::wire::Carried;

/// Values that cannot be converted are reported at most this often.
const QUIET: Duration = Duration::from_millis(10_000);

/// Has `write` fill a buffer, and touches no more of that than it likely takes. `None` if it does not fit.
fn fill<'b, T>(
    buffer: &'b mut Bytes<'_>,
    mut guess: usize,
    write: impl Fn(&mut Writer<'_>) -> T,
) -> Option<(Attributes<'b>, T)> {
    loop {
        let room = guess.min(buffer.capacity());
        let mut writer = Writer::new(buffer.get_mut(0..room));
        let result = write(&mut writer);
        guess = Some(writer.length()).filter(|&length| length <= buffer.capacity())?;
        if guess <= room {
            return Some((Attributes(buffer.get(0..guess)), result));
        }
    }
}

/// A notification as the program gets it.
struct Translated<'a, 'm> {
    carried: Carried<'a>,
    originals: &'a Originals<'m>,
    is_whole: bool,
}

impl<'m> State<'m> {
    /// `None` if it has become too large.
    fn translate<'a>(
        &'a mut self,
        carried: &Carried<'_>,
        now: Instant,
    ) -> Option<Translated<'a, 'm>> {
        let Self { vocabulary, attributes: buffer, record, originals, .. } = self;
        let write = |writer: &mut Writer<'_>| vocabulary.translate(carried.attributes, writer);
        let (attributes, failure) = fill(buffer, 2 * carried.attributes.size() + 256, write)?;
        if let Some(error) = failure.filter(|_| now >= self.quiet_until) {
            self.trouble.note(error);
            self.quiet_until = now + QUIET;
        }
        let (most, is_too_many) =
            (record.capacity(), attributes.iter().nth(MAX_ATTRIBUTES).is_some());
        let carried = carried.envelope.wrap(attributes, carried.payload, record);
        let carried = carried.filter(|it| !is_too_many && it.claim(it.length()) <= most)?;
        Some(Translated { carried, originals, is_whole: failure.is_none() })
    }
}

impl Translated<'_, '_> {
    fn filter<'f>(&'f self, holder: Holder, sent: Filter<'f>) -> Filter<'f> {
        self.originals.get(holder).map_or(sent, |it| it.common())
    }
}

impl Broker<'_> {
    /// Gives `encode` the attributes, with the program's unit for each quantity that states none.
    #[cold]
    #[inline(never)]
    pub(in crate::broker) fn with_labels<'v, T>(
        &mut self,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        encode: impl FnOnce(&mut Self, Attributes<'_>) -> Result<T, AttributeError>,
    ) -> Result<T, AttributeError> {
        let state = self.concepts.state.take().ok_or(AttributeError::TooLarge)?;
        let encoded = Attributes::encode_in(attributes, &mut state.attributes).and_then(|given| {
            let all = fill(&mut state.record, given.size() + 256, |writer| {
                writer.bytes(given.0);
                state.vocabulary.write_labels(given, writer);
            });
            encode(self, all.ok_or(AttributeError::TooLarge)?.0)
        });
        self.concepts.state = Some(state);
        encoded
    }

    /// Puts a notification into a queue in the program's context, for the subscriptions that it matches there.
    #[inline(never)]
    pub(in crate::broker) fn serve_translated(
        &mut self,
        source: Source,
        mut target: Target,
        carried: &Carried<'_>,
    ) -> Admission {
        let Some(state) = self.concepts.state.take() else { return Admission::Miss };
        let (admission, is_whole) = match state.translate(carried, self.now) {
            Some(translated) => {
                self.keep_matching(&mut target, &translated);
                let (carried, length) = (&translated.carried, translated.carried.length());
                let admission = match target.hits {
                    0 => Admission::Take,
                    _ => self.serve_as_it_is(source, target, carried, length),
                };
                (admission, translated.is_whole)
            }
            None => (Admission::Miss, true),
        };
        state.unconverted += u64::from(!is_whole && admission != Admission::Wait);
        self.concepts.state = Some(state);
        // The caller's target still has all hits.
        if admission == Admission::Miss {
            self.miss(target);
            return Admission::Take;
        }
        admission
    }

    fn keep_matching(&mut self, target: &mut Target, translated: &Translated<'_, '_>) {
        let mut hit = core::mem::replace(&mut target.first_hit, NIL);
        let mut last = None;
        target.hits = 0;
        while hit != NIL {
            let next = core::mem::replace(self.routing.table.next_hit(hit), NIL);
            let filter = self.routing.table.entries()[hit].filter();
            let filter = translated.filter(Holder::Entry(hit), filter);
            if self.pipeline.matches(filter, translated.carried.attributes) {
                *last.map_or(&mut target.first_hit, |it| self.routing.table.next_hit(it)) = hit;
                (last, target.hits) = (Some(hit), target.hits + 1);
            }
            hit = next;
        }
    }

    /// Gives `deliver` what a session has kept, in the program's context, or `None` if it does not match there.
    #[cfg(feature = "sessions")]
    #[inline(never)]
    pub(in crate::broker) fn with_translated(
        &mut self,
        id: crate::delivery::SubscriptionId,
        carried: &Carried<'_>,
        deliver: impl FnOnce(&mut Self, Option<Carried<'_>>),
    ) {
        let Some(state) = self.concepts.state.take() else { return deliver(self, Some(*carried)) };
        let translated = state.translate(carried, self.now);
        let is_whole = translated.as_ref().is_none_or(|it| it.is_whole);
        if translated.is_none() {
            self.note_missed(id);
        }
        let matching = translated.filter(|it| {
            self.pipeline
                .matches(it.filter(Holder::Session(id.slot), Filter::TRUE), it.carried.attributes)
        });
        deliver(self, matching.map(|it| it.carried));
        state.unconverted += u64::from(!is_whole);
        self.concepts.state = Some(state);
    }
}
