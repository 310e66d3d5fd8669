//! Saying what this broker is going to publish.

use core::fmt;

use super::{Broker, LimitReached, UnknownId};
use crate::filter::Filter;
use crate::limits::Limit;
use crate::routing::AdvertisementId;
use crate::strategy::Strategy;

/// Why an advertisement was not made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AdvertiseError {
    /// The broker was started without [`Config::advertising`](crate::Config).
    Off,
    /// `limits.advertisements` leaves no room for it.
    Full,
    /// The filter calls a function, which not every broker on the way may have.
    CallsFunction,
}

impl fmt::Display for AdvertiseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("this broker does not use advertisements: set `advertising`"),
            Self::Full => LimitReached(Limit::Advertisements).fmt(f),
            Self::CallsFunction => f.write_str("an advertisement cannot call a function"),
        }
    }
}

impl core::error::Error for AdvertiseError {}

impl Broker<'_> {
    /// Says that this broker may publish what matches `filter`, which is copied. It may do so at
    /// once: until the subscriptions that this draws are here, the neighbors get everything.
    pub fn advertise(&mut self, filter: Filter<'_>) -> Result<AdvertisementId, AdvertiseError> {
        if self.advertising().is_none() {
            return Err(AdvertiseError::Off);
        } else if filter.calls().next().is_some() {
            return Err(AdvertiseError::CallsFunction);
        }
        let id = self.routing.advertise(filter).ok_or(AdvertiseError::Full)?;
        self.settle();
        Ok(id)
    }

    /// Ends an advertisement. What was published under it still arrives.
    pub fn unadvertise(&mut self, id: AdvertisementId) -> Result<(), UnknownId> {
        self.routing.unadvertise(id).ok_or(UnknownId)?;
        self.settle();
        Ok(())
    }

    /// The strategy by which its advertisements travel, if it uses any.
    pub fn advertising(&self) -> Option<Strategy> {
        self.routing.advertising.engine().map(|engine| engine.strategy(None))
    }
}
