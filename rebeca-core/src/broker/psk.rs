//! Links whose streams are sealed with a pre-shared key.

use core::{fmt, mem};

use super::Broker;
use crate::limits::Limits;
use crate::link::{Destination, LinkId};
use crate::memory::{Block, Size, Table, push_with};
use crate::port::Arrival;
use crate::psk::{Choice, Keyring, Pool, PskKey, Seal, Setting};

/// Which key protects a link. Both ends must come to the same name and key.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Psk<'a> {
    /// This key, under a name of 1 to 48 bytes, which is no secret.
    Given(&'a str, &'a PskKey),
    /// The keyring's key of this name.
    Named(&'a str),
    /// Whichever of the keyring's keys the neighbor names.
    Any,
}

impl fmt::Debug for Psk<'_> {
    /// It shows nothing of a key.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Given(name, _) => f.debug_tuple("Given").field(name).finish_non_exhaustive(),
            Self::Named(name) => f.debug_tuple("Named").field(name).finish(),
            Self::Any => f.write_str("Any"),
        }
    }
}

/// Why a link was not protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProtectError {
    /// There is no such link.
    UnknownId,
    /// It is a stream, or has sent or received already.
    WrongLink,
    /// The key's name is empty, or too long.
    Name,
    /// There are fewer than four fresh bytes.
    Stale,
}

impl ProtectError {
    /// The error in words.
    pub const fn message(self) -> &'static str {
        match self {
            Self::UnknownId => "there is no such link",
            Self::WrongLink => "only a serial or datagram link that was just opened takes a key",
            Self::Name => "a key's name has 1 to 48 bytes",
            Self::Stale => "a key needs at least 4 bytes that differ in every run",
        }
    }
}

impl fmt::Display for ProtectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl core::error::Error for ProtectError {}

pub(super) struct Seals<'m> {
    /// By the link's slot, up to the highest that was ever protected.
    table: Table<'m, Seal<'m>>,
    reserve: Block<'m>,
    pool: Pool,
    keyring: Option<&'m dyn Keyring>,
}

impl<'m> Seals<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Seal<'_>>(limits.links) + Seal::size(limits).times(limits.links)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let reserve = block.split(Seal::size(limits).times(limits.links));
        Self { table: block.table(limits.links), reserve, pool: Pool::default(), keyring: None }
    }

    #[inline]
    pub(super) fn has(&self, slot: usize) -> bool {
        self.table.get(slot).is_some_and(|seal| seal.choice.is_some())
    }

    pub(super) fn restart(&mut self, slot: usize) {
        self.table.get_mut(slot).into_iter().for_each(Seal::restart);
    }

    pub(super) fn close(&mut self, slot: usize) {
        self.restart(slot);
        self.table.get_mut(slot).into_iter().for_each(|seal| seal.choice = None);
    }

    #[inline(never)]
    fn add_slot(&mut self, limits: &Limits) {
        push_with(self.table, || Seal::new(&mut self.reserve, limits));
    }
}

impl<'m> Broker<'m> {
    /// Has a serial or datagram link that was just opened carry nothing but what a key vouches for,
    /// and encrypted. It holds until the link is closed.
    ///
    /// `fresh` must never have been given with this key in an earlier run of the broker: 32 random
    /// bytes, or a counter of starts that was stored before this call. With a counter, whoever learns
    /// the key can read what they have recorded earlier.
    pub fn protect_link(
        &mut self,
        link: LinkId,
        psk: Psk<'_>,
        fresh: &[u8],
    ) -> Result<(), ProtectError> {
        let slot = self.link_slot(link).map_err(|_| ProtectError::UnknownId)?;
        let (name, key) = match psk {
            Psk::Given("", _) | Psk::Named("") => return Err(ProtectError::Name),
            Psk::Given(name, key) => (name, Some(*key)),
            Psk::Named(name) => (name, None),
            Psk::Any => ("", None),
        };
        let name = name.as_bytes().try_into().map_err(|_| ProtectError::Name)?;
        let link = &self.links[slot];
        if !link.port.is_in_use() || link.counters.bytes_sent + link.counters.bytes_received > 0 {
            return Err(ProtectError::WrongLink);
        } else if fresh.len() < 4 {
            return Err(ProtectError::Stale);
        }
        while self.seals.table.len() <= slot {
            self.seals.add_slot(&self.limits);
        }
        self.seals.table[slot].choice = Some(Choice { name, key });
        // Brokers that share a key may well have the same counter.
        self.seals.pool.mix(&self.id.0.to_le_bytes());
        self.seals.pool.mix(fresh);
        Ok(())
    }

    /// Says where [`Psk::Named`] and [`Psk::Any`] find their keys.
    pub fn set_keyring(&mut self, keyring: &'m dyn Keyring) {
        self.seals.keyring = Some(keyring);
    }

    /// The name of the key that a link's neighbor has proved to have.
    pub fn key_name(&self, link: LinkId) -> Option<&[u8]> {
        let slot = self.link_slot(link).ok()?;
        (self.seals.has(slot) && self.links[slot].is_greeted())
            .then(|| self.seals.table[slot].name())
    }

    /// Anybody can make a packet, so only a record counts against silence.
    #[inline(never)]
    pub(super) fn handle_sealed(&mut self, slot: usize, arrival: Arrival<'_>) {
        let seal = &mut self.seals.table[slot];
        self.links[slot].complete(seal.acknowledge(arrival.acknowledged));
        let (mut incoming, mut chunk) = (mem::take(&mut seal.incoming), arrival.bytes);
        self.relieve(Destination::Link(slot as u16));
        while self.links[slot].is_live() && !chunk.is_empty() {
            let Seals { table, pool, keyring, .. } = &mut self.seals;
            let setting =
                Setting { pool, keyring: *keyring, nonces: self.links[slot].port.nonces() };
            match table[slot].read(&mut incoming, &mut chunk, setting) {
                Ok(None) => {}
                Ok(Some(plain)) => {
                    if self.seals.table[slot].has_read_one() {
                        self.identify_by_key(slot);
                    }
                    self.links[slot].heard = self.now;
                    self.receive_stream(slot, plain);
                }
                Err(breakage) => self.break_link(slot, breakage),
            }
        }
        self.seals.table[slot].incoming = incoming;
    }

    #[cfg(feature = "access")]
    fn identify_by_key(&mut self, slot: usize) {
        let name: heapless::Vec<u8, { crate::MAX_NAME }> =
            self.seals.table[slot].name().try_into().unwrap_or_default();
        let _ = self.identify_link(self.link_id(slot), str::from_utf8(&name).unwrap_or_default());
    }

    #[cfg(not(feature = "access"))]
    fn identify_by_key(&mut self, _slot: usize) {}

    /// Has the port make its next packet. True if nothing waits to be acknowledged.
    #[inline(never)]
    pub(super) fn prepare_sealed(&mut self, slot: usize) -> bool {
        let (link, seal) = (&self.links[slot], &mut self.seals.table[slot]);
        if link.port.has_session() && seal.transmit().is_empty() {
            if seal.is_established() || !link.is_live() {
                if link.transmit().is_none() {
                    self.write_frames(slot);
                }
                let (link, seal) = (&self.links[slot], &mut self.seals.table[slot]);
                link.transmit().into_iter().for_each(|plain| seal.write_record(plain));
            } else {
                seal.write_handshake();
            }
        }
        let (link, sealed) = (&mut self.links[slot], self.seals.table[slot].transmit());
        let is_repeat = link.port.prepare([sealed, &[]], self.now);
        link.counters.resent = link.counters.resent.saturating_add(is_repeat.into());
        sealed.is_empty()
    }
}
