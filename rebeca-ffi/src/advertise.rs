//! Saying what a broker is going to publish.

use rebeca_core::{AdvertiseError, AdvertisementId, Filter};

use crate::argument;
use crate::filter::rebeca_filter_t;
use crate::handle::{Level, rebeca_t};
use crate::status::*;

/// Names an advertisement while it lasts, and never another one. 0 names none.
pub type rebeca_advertisement_t = u64;

impl From<AdvertiseError> for Failure {
    fn from(error: AdvertiseError) -> Self {
        let status = match error {
            AdvertiseError::Off => REBECA_WRONG_MOMENT,
            AdvertiseError::Full => REBECA_LIMIT_ADVERTISEMENTS,
            _ => REBECA_BAD_FILTER,
        };
        Self::new(status, error)
    }
}

unsafe fn advertise(level: Level, filter: Filter<'_>, id: *mut rebeca_advertisement_t) -> Outcome {
    let made = level.with(|broker| broker.advertise(filter))?;
    unsafe { argument::offer(id, made.to_bits()) };
    Ok(())
}

/// Says that this broker may publish what matches a filter, which calls no function. It may do so
/// at once. The broker needs `options.advertising`, and then publishing anything else gives
/// `REBECA_NOT_ADVERTISED`. `advertisement` may be NULL.
#[cfg(feature = "parser")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_advertise(
    broker: *mut rebeca_t,
    filter: *const core::ffi::c_char,
    advertisement: *mut rebeca_advertisement_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let level = Level::of(broker)?;
        crate::filter::with_parsed(filter, "filter", |filter| {
            advertise(level, filter, advertisement)
        })
    })
}

/// The same with a compiled filter, which is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_advertise_compiled(
    broker: *mut rebeca_t,
    filter: rebeca_filter_t,
    advertisement: *mut rebeca_advertisement_t,
) -> rebeca_status_t {
    call(|| unsafe { advertise(Level::of(broker)?, filter.read()?, advertisement) })
}

/// Ends an advertisement. What was published under it still arrives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_unadvertise(
    broker: *mut rebeca_t,
    advertisement: rebeca_advertisement_t,
) -> rebeca_status_t {
    let id = AdvertisementId::from_bits(advertisement);
    call(|| unsafe { Level::of(broker) }?.with(|broker| broker.unadvertise(id)))
}
