//! Copies lists, values and notifications into an answer.

use rebeca_core::{Attributes, Text, Value};

use crate::answer::{Answer, too_small};
use crate::notification::rebeca_notification_t;
use crate::status::Outcome;
use crate::value::rebeca_value_t;

impl<'a> Answer<'a> {
    /// An array with a copy of each item.
    pub(super) fn list<I, T: 'a>(
        &mut self,
        items: impl Iterator<Item = I> + Clone,
        copy: impl Fn(&mut Self, I) -> Outcome<T>,
    ) -> Outcome<*const T> {
        let array = self.array::<T>(items.clone().count())?;
        for (place, item) in array.iter_mut().zip(items) {
            place.write(copy(self, item)?);
        }
        Ok(array.as_ptr().cast())
    }

    pub(super) fn value(&mut self, value: Value<'_>) -> Outcome<rebeca_value_t> {
        Ok(match value {
            Value::Text(text) => Text::from_utf8(self.bytes(text.as_bytes())?)
                .map_or(Value::Opaque, Value::Text)
                .into(),
            Value::Bytes(bytes) => Value::Bytes(self.bytes(bytes)?).into(),
            plain => plain.into(),
        })
    }

    pub(super) fn content(
        &mut self,
        attributes: Attributes<'_>,
        payload: &[u8],
    ) -> Outcome<*const rebeca_notification_t> {
        let copy = attributes.copy_to(self.zeroed(attributes.size())?).ok_or_else(too_small)?;
        let payload = self.bytes(payload)?;
        self.put(rebeca_notification_t::of_content(copy, payload))
    }
}
