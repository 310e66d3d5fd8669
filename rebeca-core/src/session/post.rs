//! Where other brokers were last heard, and the letters that wait to go out.

use core::mem;

use crate::encoding::{Reader, prefixed_size};
use crate::limits::Limits;
use crate::link::LinkId;
use crate::memory::{Block, Fifo, Recent, Size, Table, mix, push_with};
use crate::time::Instant;
use crate::wire::{Feature, Frames, max_parcel};

/// The frames of the letters that wait for a link, each behind its length.
pub(super) struct Mail<'m> {
    pub(super) fifo: Fifo<'m>,
    /// When it was last empty.
    pub(super) since: Instant,
}

pub(super) struct Place {
    address: u64,
    pub(super) link: Option<LinkId>,
    pub(super) next_seek: Instant,
}

pub(crate) struct Post<'m> {
    /// This broker's own. That of one with a store outlasts its runs.
    pub(crate) address: u64,
    /// Tells this run from the others.
    pub(crate) run: u64,
    /// When it is full, the places make way in turns.
    places: Recent<'m, Place>,
    seed: u64,
    pub(super) mail: Table<'m, Mail<'m>>,
    reserve: Block<'m>,
    mail_bytes: usize,
    /// What this broker has sent to itself: letters, and parcels.
    pub(crate) own: [Fifo<'m>; 2],
    /// Takes the answers while the letters are read.
    spare: Fifo<'m>,
}

impl<'m> Post<'m> {
    fn mail_bytes(limits: &Limits) -> usize {
        2 * limits.frame_bytes as usize + 1024
    }

    fn most_places(limits: &Limits) -> u32 {
        2 * limits.sessions + limits.links
    }

    fn own_bytes(limits: &Limits) -> usize {
        max_parcel(limits) + 5
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        Recent::<Place>::size(Self::most_places(limits))
            + Size::table::<Mail<'_>>(limits.links)
            + Size::bytes(Self::mail_bytes(limits)).times(limits.links + 2)
            + Size::bytes(Self::own_bytes(limits))
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, seed: u64) -> Self {
        let mail_bytes = Self::mail_bytes(limits);
        Self {
            address: 0,
            run: 0,
            places: Recent::new(block, Self::most_places(limits)),
            seed,
            mail: block.table(limits.links),
            reserve: block.split(Size::bytes(mail_bytes).times(limits.links)),
            mail_bytes,
            own: [mail_bytes, Self::own_bytes(limits)].map(|bytes| Fifo::new(block, bytes)),
            spare: Fifo::new(block, mail_bytes),
        }
    }

    #[inline]
    pub(crate) fn has_own(&self) -> bool {
        !(self.own[0].is_empty() && self.own[1].is_empty())
    }

    /// Lends one of `own` to be read. No parcel is sent until it is given back.
    pub(crate) fn take_own(&mut self, which: usize) -> Fifo<'m> {
        let spare = if which == 0 { mem::take(&mut self.spare) } else { Fifo::default() };
        mem::replace(&mut self.own[which], spare)
    }

    pub(crate) fn give_back(&mut self, which: usize, empty: Fifo<'m>) {
        *(if which == 0 { &mut self.spare } else { &mut self.own[1] }) = empty;
    }

    pub(crate) fn open(&mut self, link: usize) {
        while self.mail.len() <= link {
            push_with(self.mail, || Mail {
                fifo: Fifo::new(&mut self.reserve, self.mail_bytes),
                since: Instant::ZERO,
            });
        }
        self.mail[link].fifo.clear();
    }

    /// Writes as many of a link's letters as fit.
    pub(crate) fn write(&mut self, link: usize, frames: &mut Frames<'_, '_>) {
        let mail = &mut self.mail[link].fifo;
        while let Some(content) = Reader(mail.front()).prefixed()
            && frames.send_raw(Feature::Sessions.kind(), content)
        {
            mail.pop(prefixed_size(content.len()));
        }
    }

    fn find(&self, address: u64) -> Option<u32> {
        self.places.find(mix(self.seed, address) as u32, |place| place.address == address)
    }

    /// The link by which a broker's last message came.
    pub(super) fn link_to(&self, address: u64) -> Option<LinkId> {
        self.places.get(self.find(address)?)?.link
    }

    pub(super) fn place(&mut self, address: u64) -> &mut Place {
        let slot = self.find(address).unwrap_or_else(|| {
            let place = Place { address, link: None, next_seek: Instant::ZERO };
            self.places.insert(mix(self.seed, address) as u32, place, |_| false)
        });
        self.places.at(slot)
    }
}
