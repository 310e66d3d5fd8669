//! What a greeting says about the broker at the other end.

use crate::limits::{MIN_FRAME, MIN_WINDOW};
use crate::notification::{BrokerId, Text};
use crate::time::{Duration, Instant};
use crate::wire::{Fault, Features, Hello, NeighborName, Role};

pub(crate) struct Peer {
    pub(crate) id: BrokerId,
    pub(crate) incarnation: u32,
    pub(crate) name: NeighborName,
    pub(crate) role: Role,
    pub(crate) wants_demand: bool,
    /// Those that both sides offer.
    pub(crate) features: Features,
    pub(crate) timeout: Duration,
    pub(crate) max_frame: usize,
    pub(crate) max_record: usize,
    #[cfg(feature = "merging")]
    pub(crate) room: crate::wire::Room,
    #[cfg(feature = "merging")]
    pub(crate) operators: crate::filter::Operators,
    /// Our monotonic clock less the neighbor's, in microseconds.
    pub(crate) clock_offset: i64,
}

impl Peer {
    /// The neighbor of a link that has not been greeted. Nothing fits through to it.
    pub(crate) fn unknown(timeout: Duration) -> Self {
        Self {
            id: BrokerId(0),
            incarnation: 0,
            name: NeighborName::default(),
            role: Role::Leaf,
            wants_demand: false,
            features: Features::default(),
            timeout,
            max_frame: 0,
            max_record: 0,
            #[cfg(feature = "merging")]
            room: Default::default(),
            #[cfg(feature = "merging")]
            operators: Default::default(),
            clock_offset: 0,
        }
    }

    pub(crate) fn from_hello(
        hello: &Hello<'_>,
        offered: Features,
        now: Instant,
    ) -> Result<Self, Fault> {
        if hello.required & !u32::from(offered.0) != 0 {
            return Err(Fault::Incompatible);
        }
        if hello.max_frame < MIN_FRAME || hello.window < MIN_WINDOW {
            return Err(Fault::Malformed);
        }
        let mut peer = Self {
            id: BrokerId(u64::from_le_bytes(hello.id)),
            incarnation: hello.incarnation,
            name: NeighborName::new(Text::from_utf8(hello.name).ok_or(Fault::Malformed)?),
            role: hello.role,
            wants_demand: hello.wants_demand,
            features: Features(hello.offered as u8 & offered.0),
            timeout: Duration::from_millis(hello.timeout_millis),
            max_frame: hello.max_frame as usize,
            max_record: hello.max_record as usize,
            #[cfg(feature = "merging")]
            room: hello.room,
            #[cfg(feature = "merging")]
            operators: crate::filter::Operators(hello.operators),
            clock_offset: 0,
        };
        peer.set_clock(hello.clock_micros, now);
        Ok(peer)
    }

    pub(crate) fn set_clock(&mut self, micros: u64, now: Instant) {
        self.clock_offset = now.as_micros().wrapping_sub(micros) as i64;
    }
}
