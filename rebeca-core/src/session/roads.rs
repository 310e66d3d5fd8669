//! Takes letters and parcels to one broker, wherever it is in the tree.
//!
//! A broker notes the link by which each sender's last message came, and sends answers that way. No
//! change of the tree is followed: whoever gets no answer floods a letter, and that puts it right.

use super::Post;
use super::letter::{ANYONE, Address, Frame, Letter, Parcel};
use crate::encoding::{Writer, encoded_size, prefixed_size};
use crate::limits::Limits;
use crate::link::{Link, LinkId, Source};
use crate::memory::{Fifo, Worklist};
use crate::routing::Routing;
use crate::time::{Duration, Instant};
use crate::wire::{Feature, PARCEL_OVERHEAD, Role};

/// Ends what circles through brokers without the feature `topology`.
pub(crate) const MOST_HOPS: u16 = 1024;
/// One broker is not sought more often, however many sessions wait for it.
const SEEK_PAUSE: Duration = Duration::from_millis(50);

/// A link whose letters have waited this long is sent no question that is going to be asked again.
/// Letters go before notifications, so on a slow link those would soon leave room for nothing else.
const BACKLOG: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    Here,
    Link(usize),
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shipping {
    Sent,
    /// There is no room until a link has transmitted.
    Blocked,
    NoWay,
}

/// The post together with the links.
pub(crate) struct Roads<'a, 'm> {
    pub(crate) post: &'a mut Post<'m>,
    pub(crate) links: &'a mut [Link<'m>],
    pub(crate) greeted: &'a Worklist<'m>,
    pub(crate) routing: &'a mut Routing<'m>,
    #[cfg(feature = "access")]
    pub(crate) access: &'a crate::access::Access<'m>,
    pub(crate) role: Role,
    pub(crate) limits: &'a Limits,
    pub(crate) now: Instant,
}

impl Roads<'_, '_> {
    fn is_open(&self, slot: usize) -> bool {
        self.links[slot].is_routed() && self.links[slot].peer.features.has(Feature::Sessions)
    }

    /// Whether a link leads to a transit broker that takes part.
    pub(crate) fn is_trunk(&self, slot: usize) -> bool {
        self.is_open(slot) && self.links[slot].peer.role == Role::Transit
    }

    pub(crate) fn learn(&mut self, from: u64, slot: usize) {
        if self.role == Role::Transit && self.is_open(slot) {
            let link = LinkId { slot: slot as u32, serial: self.links[slot].serial };
            self.post.place(from).link = Some(link);
        }
    }

    pub(crate) fn way(&self, to: u64) -> Way {
        let slot = match self.role {
            Role::Leaf => self.greeted.iter().find(|&slot| self.is_trunk(slot)),
            _ if to == self.post.address || to == ANYONE => return Way::Here,
            _ => (self.post.link_to(to))
                .filter(|link| self.links[link.slot()].serial == link.serial)
                .map(LinkId::slot),
        };
        #[cfg(feature = "access")]
        let slot =
            slot.filter(|&it| !self.links[it].is_guarded() || self.links[it].guard.address == to);
        slot.filter(|&slot| self.is_open(slot)).map_or(Way::Unknown, Way::Link)
    }

    /// Whether letters wait that way, so that a new one would be stale by the time that it goes.
    pub(crate) fn is_busy(&self, to: u64) -> bool {
        match self.way(to) {
            Way::Here => !self.post.own[0].is_empty(),
            Way::Link(slot) => !self.post.mail[slot].fifo.is_empty(),
            Way::Unknown => false,
        }
    }

    /// Whether it is not worth reading parcels from the store for this way now.
    pub(crate) fn is_crowded(&self, way: Way) -> bool {
        matches!(way, Way::Link(slot) if self.links[slot].outlet.is_crowded())
    }

    pub(crate) fn is_here(&self, to: u64) -> bool {
        to == self.post.address || (to == ANYONE && self.role == Role::Transit)
    }

    /// The same for what comes over a link. A broker that holds this one to a role has an address of
    /// its own for it.
    pub(crate) fn has_arrived(&self, to: u64, slot: usize) -> bool {
        self.is_here(to) || self.links[slot].own_prefix.0 != 0
    }

    /// What a link's neighbor gets of a parcel. Of a notification that it may not receive, that is an
    /// item without a record, and in the place of the count the length that the home has reckoned with.
    #[cfg_attr(not(feature = "access"), expect(unused_variables))]
    pub(crate) fn screen<'i>(
        &self,
        slot: usize,
        parcel: Parcel,
        item: &'i [u8],
    ) -> (Parcel, &'i [u8]) {
        #[cfg(feature = "access")]
        if self.links[slot].is_guarded() && !item.is_empty() {
            use super::letter::Item;
            use crate::wire::Record;
            return match Item::read(item).map(|(_, record)| Record::check(record, false)) {
                Some(Ok(Record::Notification(it))) => {
                    let passes = self.access.lets_through(&self.links[slot].guard, it.attributes);
                    // It has no attributes, and only a session for votes collects it.
                    #[cfg(feature = "transactions")]
                    let passes = passes || it.envelope.phases() & crate::wire::Phase::BALLOTS != 0;
                    match passes {
                        true => (parcel, item),
                        false => (Parcel { count: item.len() as u64, ..parcel }, &[0; Item::BYTES]),
                    }
                }
                _ => (parcel, &[]),
            };
        }
        (parcel, item)
    }

    /// Whether a letter is known not to fit the first link on its way. If that is unknown, it is sought.
    pub(crate) fn is_too_long(&mut self, frame: &Frame<'_>) -> bool {
        let &Frame::Letter { address, .. } = frame else { return false };
        let way = self.way(address.to);
        if way == Way::Unknown {
            self.seek(address.to);
        }
        matches!(way, Way::Link(slot) if encoded_size(frame) > self.most_content(slot))
    }

    /// There are routes for the transit neighbors, or the answers that waited for those may go.
    pub(crate) fn wake_for_routes(&mut self) {
        let greeted = self.greeted;
        for slot in greeted.iter() {
            if self.is_trunk(slot) || self.routing.barriers.has_to_tell(slot) {
                self.routing.ready.insert(slot);
            }
        }
    }

    /// False if it is dropped for lack of room.
    pub(crate) fn send(&mut self, to: u64, letter: Letter<'_>) -> bool {
        self.pass(Address { to, from: self.post.address, hops: 0 }, false, letter, None)
    }

    pub(crate) fn flood(&mut self, to: u64, letter: Letter<'_>) -> bool {
        self.pass(Address { to, from: self.post.address, hops: 0 }, true, letter, None)
    }

    /// Looks for the way to a keeper, or with `ANYONE` for the durable stores.
    pub(crate) fn seek(&mut self, to: u64) {
        let now = self.now;
        let place = self.post.place(to);
        if place.next_seek <= now {
            place.next_seek = now + SEEK_PAUSE;
            let address = Address { to, from: self.post.address, hops: 0 };
            self.spread(&Frame::Letter { address, floods: true, letter: Letter::Seek }, None);
        }
    }

    /// Sends a letter on, which came by the link `from` unless it starts here.
    pub(crate) fn pass(
        &mut self,
        address: Address,
        floods: bool,
        letter: Letter<'_>,
        from: Option<usize>,
    ) -> bool {
        let address = Address { hops: address.hops.saturating_add(1), ..address };
        let frame = &Frame::Letter { address, floods, letter };
        match self.way(address.to) {
            _ if address.hops > MOST_HOPS => false,
            Way::Here if from.is_none() => enclose(&mut self.post.own[0], frame, usize::MAX),
            Way::Link(slot) if !floods || !self.is_trunk(slot) || self.role == Role::Leaf => {
                Some(slot) != from && self.mail(slot, frame)
            }
            _ => self.spread(frame, from),
        }
    }

    fn spread(&mut self, frame: &Frame<'_>, except: Option<usize>) -> bool {
        let greeted = self.greeted;
        for slot in greeted.iter().filter(|&slot| Some(slot) != except) {
            if self.is_trunk(slot) {
                self.mail(slot, frame);
            }
        }
        true
    }

    /// The longest content of a frame that goes over a link.
    pub(crate) fn most_content(&self, slot: usize) -> usize {
        self.links[slot].peer.max_frame.min(self.limits.frame_bytes as usize) - 1
    }

    fn mail(&mut self, slot: usize, frame: &Frame<'_>) -> bool {
        let most = self.most_content(slot);
        let mail = &mut self.post.mail[slot];
        if mail.fifo.is_empty() {
            mail.since = self.now;
        } else if self.now - mail.since >= BACKLOG
            && matches!(frame, Frame::Letter { letter, .. } if letter.is_asked_again())
        {
            return false;
        }
        let is_enclosed = enclose(&mut mail.fifo, frame, most);
        if is_enclosed {
            self.routing.ready.insert(slot);
        }
        is_enclosed
    }

    /// The length of a parcel's record on a link, and what is left of its item there.
    pub(crate) fn fit<'i>(
        &self,
        slot: usize,
        parcel: &Parcel,
        item: &'i [u8],
    ) -> (usize, &'i [u8]) {
        let (link, mut measure) = (&self.links[slot], Writer::new(&mut []));
        parcel.write(&[], &mut measure);
        let length = measure.length() + item.len();
        match length <= link.peer.max_record + PARCEL_OVERHEAD
            && prefixed_size(length) <= link.outlet.fifo.capacity()
        {
            true => (length, item),
            false => (measure.length(), &[]),
        }
    }

    /// Puts a parcel that `fit` has measured into a link's outlet, which has room for it.
    pub(crate) fn load(
        &mut self,
        slot: usize,
        source: Source,
        parcel: &Parcel,
        fitted: (usize, &[u8]),
    ) {
        let place = self.links[slot].outlet.push(source, prefixed_size(fitted.0), self.now);
        let mut writer = Writer::new(place);
        writer.varint(fitted.0 as u64);
        parcel.write(fitted.1, &mut writer);
        self.routing.ready.insert(slot);
    }

    /// Sends a parcel that starts here.
    pub(crate) fn ship(&mut self, way: Way, parcel: &Parcel, item: &[u8]) -> Shipping {
        match way {
            Way::Unknown => return Shipping::NoWay,
            Way::Link(slot) => {
                let (parcel, item) = &self.screen(slot, *parcel, item);
                let (fitted, outlet) = (self.fit(slot, parcel, item), &self.links[slot].outlet);
                if outlet.is_holding() || prefixed_size(fitted.0) > outlet.fifo.room() {
                    return Shipping::Blocked;
                }
                self.load(slot, Source::Publisher, parcel, fitted);
            }
            Way::Here => {
                let (own, mut measure) = (&mut self.post.own[1], Writer::new(&mut []));
                parcel.write(item, &mut measure);
                let item =
                    if prefixed_size(measure.length()) > own.capacity() { &[] } else { item };
                if !enclose_with(own, usize::MAX, &|writer| parcel.write(item, writer)) {
                    return Shipping::Blocked;
                }
            }
        }
        Shipping::Sent
    }
}

fn enclose(mail: &mut Fifo<'_>, frame: &Frame<'_>, most: usize) -> bool {
    enclose_with(mail, most, &|writer| writer.put(frame))
}

fn enclose_with(fifo: &mut Fifo<'_>, most: usize, write: &dyn Fn(&mut Writer<'_>)) -> bool {
    let mut measure = Writer::new(&mut []);
    write(&mut measure);
    let length = measure.length();
    let place = (length <= most).then(|| fifo.push(prefixed_size(length))).flatten();
    place.is_some_and(|place| {
        let mut writer = Writer::new(place);
        writer.varint(length as u64);
        write(&mut writer);
        true
    })
}
