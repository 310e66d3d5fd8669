//! One go at writing to a neighbor: a buffer of frames, and a bound on the work.

use crate::filter::Filter;
use crate::scope::Lens;
use crate::wire::{Feature, Frames, Message};

/// Steps between two looks at the notifications.
const STEPS: u32 = 512;
#[cfg(feature = "merging")]
const PLAIN_BYTES: u32 = 48;
#[cfg(feature = "merging")]
const BYTES_PER_STEP: u32 = 12;

/// Why there are messages left to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    NoRoom,
    OutOfSteps,
}

pub(crate) struct Turn<'t, 'a, 'm> {
    pub(super) link: usize,
    pub(super) frames: &'t mut Frames<'a, 'm>,
    /// The feature whose frames carry the messages.
    pub(super) within: Option<Feature>,
    /// Otherwise the neighbor's filters only grow.
    pub(crate) may_withdraw: bool,
    /// Once there are scopes.
    pub(crate) lens: Option<Lens<'t, 'm>>,
    steps: u32,
    /// The steps that proofs have taken. They end a turn only between two filters, or it would make
    /// the same proof again and again.
    pub(super) toil: u32,
    /// How many messages have changed the neighbor's filters.
    pub(crate) updates: u32,
    #[cfg(not(target_os = "none"))]
    pub(crate) advertisement_updates: u32,
    /// Of the filter that was written last.
    #[cfg(feature = "leases")]
    pub(super) digest: u32,
}

impl<'t, 'a, 'm> Turn<'t, 'a, 'm> {
    pub(crate) fn new(link: usize, frames: &'t mut Frames<'a, 'm>) -> Self {
        Self {
            link,
            frames,
            within: None,
            may_withdraw: true,
            lens: None,
            steps: STEPS,
            toil: 0,
            updates: 0,
            #[cfg(not(target_os = "none"))]
            advertisement_updates: 0,
            #[cfg(feature = "leases")]
            digest: 0,
        }
    }

    /// Goes over to the advertisements, or for `None` back to the subscriptions.
    #[cfg(feature = "advertisements")]
    pub(super) fn set_within(&mut self, within: Option<Feature>) {
        self.within = within;
        #[cfg(feature = "scopes")]
        self.lens.iter_mut().for_each(|lens| lens.is_for_advertisements = within.is_some());
    }

    /// Call it before a filter is looked at.
    pub(super) fn go_on(&self) -> Result<(), Pause> {
        if cfg!(feature = "covering") && self.toil >= STEPS {
            Err(Pause::OutOfSteps)
        } else {
            Ok(())
        }
    }

    /// Work that turns out to be more than is left is still done, and ends the turn afterwards.
    pub(super) fn spend(&mut self, steps: u32) -> Result<(), Pause> {
        let left = self.steps;
        self.steps = left.saturating_sub(steps);
        if left == 0 { Err(Pause::OutOfSteps) } else { Ok(()) }
    }

    /// What it counts for that the neighbor files or unfiles a filter which takes so many bytes there.
    #[cfg(feature = "merging")]
    pub(super) fn steps_for(cost: u32) -> u32 {
        cost.saturating_sub(PLAIN_BYTES) / BYTES_PER_STEP
    }

    pub(super) fn subscribe(
        &mut self,
        id: u32,
        filter: Filter<'_>,
        extensions: &[u8],
    ) -> Result<(), Pause> {
        #[cfg(feature = "leases")]
        {
            self.digest = crate::wire::filter_digest(id, filter.code(), extensions);
        }
        self.update(Message::Subscribe { id, code: filter.code() }, extensions)
    }

    /// Sends a message that changes the neighbor's filters.
    pub(super) fn update(&mut self, message: Message<'_>, extensions: &[u8]) -> Result<(), Pause> {
        self.send(message, extensions)?;
        self.updates += 1;
        #[cfg(not(target_os = "none"))]
        {
            self.advertisement_updates += u32::from(self.within.is_some());
        }
        Ok(())
    }

    pub(super) fn send(&mut self, message: Message<'_>, extensions: &[u8]) -> Result<(), Pause> {
        let within = self.within.filter(|_| cfg!(feature = "advertisements"));
        self.frames.send_within(within, &message, extensions).then_some(()).ok_or(Pause::NoRoom)
    }
}
