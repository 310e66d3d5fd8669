//! A neighbor that writes raw frames, encoded here as `docs/wire-format.md` says.

use crate::net::{Line, Net, NodeId, WireId};
use crate::node::filter;

pub const BYE: u8 = 1;
pub const DATA: u8 = 2;
pub const CREDIT: u8 = 4;
pub const SUBSCRIBE: u8 = 6;
pub const UNSUBSCRIBE: u8 = 7;
pub const SYNC: u8 = 9;
pub const MISSED: u8 = 12;

pub fn varint(number: u64) -> Vec<u8> {
    postcard::to_slice(&number, &mut [0; 10]).unwrap().to_vec()
}

pub fn prefixed(bytes: &[u8]) -> Vec<u8> {
    [&varint(bytes.len() as u64), bytes].concat()
}

/// A frame or a record.
pub fn item(kind: u8, content: &[u8]) -> Vec<u8> {
    prefixed(&[&[kind], content].concat())
}

/// Cuts a stream into frames or records, without their lengths.
pub fn split(mut stream: &[u8]) -> Vec<Vec<u8>> {
    let items = std::iter::from_fn(|| {
        let item: &[u8];
        (item, stream) = postcard::take_from_bytes(stream).ok()?;
        Some(item.to_vec())
    });
    items.collect()
}

/// The contents of the frames of one kind.
pub fn frames_of(kind: u8, stream: &[u8]) -> Vec<Vec<u8>> {
    split(stream).iter().filter(|frame| frame[0] == kind).map(|frame| frame[1..].to_vec()).collect()
}

/// A greeting, by default that of a transit broker.
#[derive(Clone)]
pub struct Hello {
    pub versions: [u8; 2],
    pub offered: u8,
    pub required: u8,
    pub id: u64,
    pub is_leaf: bool,
    pub window: u64,
    pub extensions: Vec<u8>,
}

impl Default for Hello {
    fn default() -> Self {
        Self {
            versions: [1, 1],
            offered: 0,
            required: 0,
            id: 1,
            is_leaf: false,
            window: 4096,
            extensions: vec![],
        }
    }
}

impl Hello {
    pub fn frame(&self) -> Vec<u8> {
        let start =
            [&b"RBCA"[..], &self.versions, &varint(self.offered.into()), &[self.required]].concat();
        // Incarnations, role, demand, timeout, clock, frame, record, window; room and operators.
        let numbers = [1, 1, (!self.is_leaf).into(), 1, 10_000, 0, 1024, 4096, self.window]
            .map(varint)
            .concat();
        let numbers = [numbers, [1000, 100_000, 1, 3].map(varint).concat()].concat();
        let id = self.id.to_le_bytes().to_vec();
        item(0, &[start, id, numbers, prefixed(b"script"), self.extensions.clone()].concat())
    }
}

#[derive(Clone, Default)]
pub struct Record {
    pub hops: u8,
    pub hop_extensions: Vec<u8>,
    pub attributes: Vec<u8>,
    pub payload: Vec<u8>,
    pub extensions: Vec<u8>,
}

impl Record {
    /// A notification with this `x`, below 64.
    pub fn of(x: u8) -> Self {
        Self { attributes: vec![1, b'x', 0x20, 2 * x], ..Self::default() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let header = [vec![self.hops, 0, 0], prefixed(&self.hop_extensions)].concat();
        let id = [&1u64.to_le_bytes()[..], &[1, 0, 1]].concat();
        let body = [id, prefixed(&self.attributes), prefixed(&self.payload)].concat();
        item(0, &[header, body, self.extensions.clone()].concat())
    }

    pub fn frame(&self) -> Vec<u8> {
        item(DATA, &self.bytes())
    }
}

pub fn subscribe_code(id: u8, code: &[u8], extensions: &[u8]) -> Vec<u8> {
    item(SUBSCRIBE, &[&[id], &prefixed(code)[..], extensions].concat())
}

pub fn subscribe(id: u8, text: &str) -> Vec<u8> {
    subscribe_code(id, filter(text).code(), &[])
}

#[derive(Clone, Copy)]
pub struct Script(pub WireId);

impl Script {
    /// Connects, and says nothing.
    pub fn connect(net: &mut Net, node: NodeId) -> Self {
        Self(net.lay(Line { capacity: usize::MAX, ..Line::default() }, [Some(node), None]))
    }

    /// Connects, greets, and ends its empty table.
    pub fn join(net: &mut Net, node: NodeId, id: u64) -> Self {
        let script = Self::connect(net, node);
        script.send(net, &[Hello { id, ..Hello::default() }.frame(), item(SYNC, &[1])].concat());
        script
    }

    pub fn send(self, net: &mut Net, bytes: &[u8]) {
        net.end(self.0, 1).written.extend(bytes);
        net.settle();
    }

    /// What the broker has sent since the last call.
    pub fn take(self, net: &mut Net) -> Vec<u8> {
        net.end(self.0, 0).written.drain(..).collect()
    }
}
