//! A reading as the attributes and the payload of a notification, and back; a selector as a filter.

use rebeca_core::{Attribute, Broker, Filter, Notification, PublishError, PublishOptions, Value};

use super::Halt;
use crate::workload::{PLACES, Reading, Selector};

/// Room for the code of any selector.
pub(super) const CODE: usize = 1024;

pub(super) fn filter<'c>(
    selector: &Selector,
    code: &'c mut [u8; CODE],
) -> Result<Filter<'c>, Halt> {
    Filter::parse(&selector.to_string(), code)
        .map_err(|error| Halt::Broken(format!("the filter {selector} is refused: {error}")))
}

fn attributes(reading: &Reading) -> impl Iterator<Item = Attribute<'static>> + Clone + use<> {
    let attributes = [
        Some(Attribute::new("kind", i64::from(reading.kind))),
        Some(Attribute::new("n", i64::from(reading.serial))),
        reading.place().map(|place| Attribute::new("place", place)),
        Some(Attribute::new("x", i64::from(reading.x))),
        reading.y().map(|y| Attribute::new("y", y)),
    ];
    attributes.into_iter().flatten()
}

/// Gives its sequence number.
pub(super) fn publish(
    broker: &mut Broker<'_>,
    reading: &Reading,
    options: &PublishOptions,
) -> Result<u64, PublishError> {
    let payload = Vec::from_iter(reading.payload());
    broker.publish_with(attributes(reading), &payload, options).map(|id| id.sequence)
}

/// The reading that gives just this notification, if there is one.
pub(super) fn read(notification: &Notification<'_>) -> Option<Reading> {
    let (mut kind, mut serial, mut x, mut halves, mut place) = (None, None, None, None, None);
    for Attribute { name, value } in notification.attributes.iter() {
        match (name.as_bytes(), value) {
            (b"kind", Value::Integer(number)) => kind = number.try_into().ok(),
            (b"n", Value::Integer(number)) => serial = number.try_into().ok(),
            (b"x", Value::Integer(number)) => x = number.try_into().ok(),
            (b"y", Value::Double(y)) if f64::from((2.0 * y) as i16) == 2.0 * y => {
                halves = Some((2.0 * y) as i16);
            }
            (b"place", Value::Text(text)) => {
                place = Some(PLACES.iter().position(|&known| known == text.as_str())? as u8);
            }
            _ => return None,
        }
    }
    let payload_bytes = notification.payload.len().try_into().ok()?;
    let reading = Reading { serial: serial?, kind: kind?, x: x?, halves, place, payload_bytes };
    reading.payload().eq(notification.payload.iter().copied()).then_some(reading)
}
