//! A broker's roles and identities.

use super::{AccessError, Guard, Identity, Patterns, Quotas, Rights, Trust};
use crate::encoding::{Reader, Writer};
use crate::filter::Filter;
use crate::limits::Limits;
use crate::memory::{Blob, Block, Bytes, Heap, Size, Slab, mix_bytes, push_with};
use crate::notification::Attributes;

struct Role<'m> {
    /// `publish`, `receive`, the name, and the three lists, each behind its length.
    fields: Blob<'m>,
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Settings {
    is_broker: bool,
    sees_demand: bool,
    may_manage: bool,
    may_vote: bool,
    quotas: Quotas,
}

struct Person<'m> {
    /// The name, the token and the attributes, each behind its length.
    fields: Blob<'m>,
    role: u32,
    /// Of the name and of the token, so that a search reads only this table.
    hashes: [u64; 2],
}

fn field(fields: &[u8], number: usize) -> &[u8] {
    let mut reader = Reader(fields);
    core::iter::from_fn(|| reader.prefixed()).nth(number).unwrap_or_default()
}

/// Its time says nothing of where two secrets differ.
fn is_same_secret(a: &[u8], b: &[u8]) -> bool {
    let differences = a.iter().zip(b).fold(0, |bits, (a, b)| core::hint::black_box(bits | a ^ b));
    differences == 0 && a.len() == b.len()
}

/// What one client may do.
#[derive(Clone, Copy)]
pub(crate) struct Warrant<'a> {
    role: &'a Role<'a>,
    /// Empty if it is anonymous.
    person: &'a [u8],
}

impl<'a> Warrant<'a> {
    pub(crate) fn publish(self) -> Filter<'a> {
        Filter(field(&self.role.fields, 0))
    }

    pub(crate) fn receive(self) -> Filter<'a> {
        Filter(field(&self.role.fields, 1))
    }

    fn patterns(self, number: usize) -> Patterns<'a> {
        Patterns { list: field(&self.role.fields, number), identity: self.identity() }
    }

    pub(crate) fn join(self) -> Patterns<'a> {
        self.patterns(3)
    }

    pub(crate) fn create(self) -> Patterns<'a> {
        self.patterns(4)
    }

    #[cfg(feature = "sessions")]
    pub(crate) fn sessions(self) -> Patterns<'a> {
        self.patterns(5)
    }

    pub(crate) fn sees_demand(self) -> bool {
        self.role.settings.sees_demand
    }

    #[cfg(feature = "transactions")]
    pub(crate) fn may_vote(self) -> bool {
        self.role.settings.may_vote
    }

    pub(crate) fn may_manage(self) -> bool {
        self.role.settings.may_manage
    }

    pub(crate) fn quotas(self) -> &'a Quotas {
        &self.role.settings.quotas
    }

    pub(crate) fn identity(self) -> &'a [u8] {
        field(self.person, 0)
    }

    pub(crate) fn attributes(self) -> Attributes<'a> {
        Attributes(field(self.person, 2))
    }
}

pub(crate) struct Rules<'m> {
    roles: Slab<'m, Role<'m>>,
    persons: Slab<'m, Person<'m>>,
    heap: Heap<'m>,
    seed: u64,
    /// For an identity's attributes, and for what a client has sent as it is written anew.
    pub(crate) scratch: Bytes<'m>,
}

/// There are no rules if `limits.identities` is 0.
#[derive(Default)]
pub(crate) struct Access<'m> {
    pub(crate) rules: Option<&'m mut Rules<'m>>,
    /// A role has been set. Removing the last one opens nothing.
    pub(crate) is_on: bool,
    /// One has had a quota of queued bytes.
    pub(crate) has_quotas: bool,
}

impl<'m> Access<'m> {
    fn scratch_bytes(limits: &Limits) -> usize {
        2 * limits.frame_bytes as usize
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        if limits.identities == 0 {
            return Size::bytes(0);
        }
        Size::table::<Rules<'_>>(1)
            + Slab::<Role<'_>>::size(limits.identities)
            + Slab::<Person<'_>>::size(limits.identities)
            + Size::bytes(limits.access_bytes as usize)
            + Size::bytes(Self::scratch_bytes(limits))
    }

    #[inline(never)]
    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, seed: u64) -> Self {
        if limits.identities == 0 {
            return Self::default();
        }
        let place = block.table(1);
        push_with(place, || Rules {
            roles: Slab::new(block, limits.identities),
            persons: Slab::new(block, limits.identities),
            heap: Heap::new(block, limits.access_bytes as usize),
            seed,
            scratch: Bytes::new(block, Self::scratch_bytes(limits)),
        });
        Self { rules: place.first_mut(), ..Self::default() }
    }

    /// `None` unless the link leads to a client.
    #[inline]
    pub(crate) fn warrant(&self, guard: &Guard) -> Option<Warrant<'_>> {
        let rules = self.rules.as_deref().filter(|_| guard.trust == Trust::Client)?;
        let person = rules.persons.get(guard.identity).map_or(&[][..], |it| &it.fields);
        Some(Warrant { role: rules.roles.get(guard.role)?, person })
    }

    /// Whether a link's neighbor may have a notification with these attributes.
    #[inline]
    pub(crate) fn lets_through(&self, guard: &Guard, attributes: Attributes<'_>) -> bool {
        !guard.is_on() || self.warrant(guard).is_some_and(|it| it.receive().matches(attributes))
    }
}

impl Rules<'_> {
    pub(crate) fn find_role(&self, name: &str) -> Option<u32> {
        (0..self.roles.end()).find(|&slot| self.role_name(slot) == Some(name.as_bytes()))
    }

    fn find_person(&self, number: usize, wanted: &[u8]) -> Option<u32> {
        let hash = mix_bytes(self.seed, wanted);
        let is_it = |it: &Person<'_>| {
            it.hashes[number] == hash && is_same_secret(field(&it.fields, number), wanted)
        };
        let end = if wanted.is_empty() { 0 } else { self.persons.end() };
        (0..end).find(|&slot| self.persons.get(slot).is_some_and(is_it))
    }

    pub(crate) fn find_identity(&self, name: &[u8]) -> Option<u32> {
        self.find_person(0, name)
    }

    pub(crate) fn find_token(&self, token: &[u8]) -> Option<u32> {
        self.find_person(1, token)
    }

    pub(crate) fn role_of(&self, identity: u32) -> u32 {
        self.persons[identity].role
    }

    pub(crate) fn is_broker(&self, role: u32) -> bool {
        self.roles[role].settings.is_broker
    }

    pub(crate) fn role_name(&self, role: u32) -> Option<&[u8]> {
        Some(field(&self.roles.get(role)?.fields, 2))
    }

    pub(crate) fn identity_name(&self, identity: u32) -> Option<&[u8]> {
        Some(field(&self.persons.get(identity)?.fields, 0))
    }

    /// Identities or roles, whichever are more, and their bytes.
    pub(crate) fn usage(&self) -> (u32, u32) {
        (self.persons.len().max(self.roles.len()), self.heap.used() as u32)
    }

    /// Gives the slot of the role that it has changed, if there was one that differed.
    pub(crate) fn set_role(&mut self, rights: &Rights<'_>) -> Result<Option<u32>, AccessError> {
        rights.check()?;
        let old = self.find_role(rights.name);
        if old.is_none() && self.roles.is_full() {
            return Err(AccessError::Full);
        }
        let fields = self.heap.write(&|writer| {
            for bytes in [rights.publish.code(), rights.receive.code(), rights.name.as_bytes()] {
                writer.prefixed(bytes);
            }
            for list in [rights.join, rights.create, rights.sessions] {
                Patterns::write(list, writer);
            }
        });
        let Rights { is_broker, sees_demand, may_manage, may_vote, quotas, .. } = *rights;
        let settings = Settings { is_broker, sees_demand, may_manage, may_vote, quotas };
        let role = Role { fields: fields.ok_or(AccessError::Full)?, settings };
        let Some(slot) = old else {
            return self.roles.insert(role).map(|_| None).map_err(|_| AccessError::Full);
        };
        let (old, new) = (core::mem::replace(&mut self.roles[slot], role), &self.roles[slot]);
        let is_same = (&*old.fields, old.settings) == (&*new.fields, new.settings);
        self.heap.free(old.fields);
        Ok((!is_same).then_some(slot))
    }

    /// The same for an identity.
    pub(crate) fn set_identity(&mut self, it: &Identity<'_>) -> Result<Option<u32>, AccessError> {
        it.check()?;
        let role = self.find_role(it.role).ok_or(AccessError::NotFound)?;
        let old = self.find_identity(it.name.as_bytes());
        if self.find_token(it.token).is_some_and(|holder| Some(holder) != old) {
            return Err(AccessError::TokenTaken);
        } else if old.is_none() && self.persons.is_full() {
            return Err(AccessError::Full);
        }
        let size = Attributes::encoded_size(it.attributes.iter().copied());
        let buffer = self.scratch.get_mut(0..size.min(self.scratch.capacity() / 2));
        let attributes = Attributes::encode(it.attributes.iter().copied(), buffer);
        let attributes = attributes.map_err(|_| AccessError::Attributes)?;
        let write = |writer: &mut Writer<'_>| {
            [it.name.as_bytes(), it.token, attributes.0].iter().for_each(|it| writer.prefixed(it));
        };
        let person = Person {
            fields: self.heap.write(&write).ok_or(AccessError::Full)?,
            role,
            hashes: [it.name.as_bytes(), it.token].map(|bytes| mix_bytes(self.seed, bytes)),
        };
        let Some(slot) = old else {
            return self.persons.insert(person).map(|_| None).map_err(|_| AccessError::Full);
        };
        let (old, new) = (core::mem::replace(&mut self.persons[slot], person), &self.persons[slot]);
        let is_same = (&*old.fields, old.role) == (&*new.fields, new.role);
        self.heap.free(old.fields);
        Ok((!is_same).then_some(slot))
    }

    /// Gives the slot that it had.
    pub(crate) fn remove_role(&mut self, name: &str) -> Result<u32, AccessError> {
        let slot = self.find_role(name).ok_or(AccessError::NotFound)?;
        if (0..self.persons.end()).any(|it| self.persons.get(it).is_some_and(|it| it.role == slot))
        {
            return Err(AccessError::InUse);
        }
        self.roles.remove(slot).into_iter().for_each(|it| self.heap.free(it.fields));
        Ok(slot)
    }

    pub(crate) fn remove_identity(&mut self, name: &str) -> Result<u32, AccessError> {
        let slot = self.find_identity(name.as_bytes()).ok_or(AccessError::NotFound)?;
        self.persons.remove(slot).into_iter().for_each(|it| self.heap.free(it.fields));
        Ok(slot)
    }
}
