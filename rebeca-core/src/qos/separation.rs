//! A minimum separation, as an ignorable node that travels toward the source in front of a filter.
//!
//! Thinning a wider stream would starve a narrower one. So the node holds a digest of the filter:
//! only an identical filter covers this one, and a filter that was rewritten on the way is not
//! thinned. To the relations, and to brokers without the feature, it is a predicate of a later version.

use crate::encoding::{Reader, Writer, prefixed_size, varint_size};
use crate::filter::Filter;
use crate::filter::code::{AND, Node, SEPARATION};
use crate::memory::{mix, mix_bytes};
use crate::time::{Duration, Instant, Timestamp};

#[derive(Clone, Copy)]
pub(crate) struct Separation<'a> {
    pub(crate) span: Duration,
    pub(crate) key: &'a [u8],
    /// Tells it from that of any other filter, span or key.
    pub(super) digest: u64,
}

fn digest(span: Duration, key: &[u8], nodes: &[u8]) -> u64 {
    mix_bytes(mix_bytes(mix(0, span.as_micros()), key), nodes)
}

impl<'a> Separation<'a> {
    /// The most that it adds to a filter.
    pub(crate) const MOST_BYTES: usize = 4 + 2 + 8 + 10 + 1 + super::MAX_KEY;

    /// The filter with the node, unless that is past the buffer or the limits of a filter.
    pub(crate) fn add<'b>(
        (span, key): (Duration, &[u8]),
        filter: Filter<'_>,
        buffer: &'b mut [u8],
    ) -> Option<Filter<'b>> {
        let root = filter.root();
        let nodes = if root.opcode == AND { root.content } else { filter.code() };
        let content = 8 + varint_size(span.as_micros()) + prefixed_size(key.len());
        let mut writer = Writer::new(buffer);
        writer.byte(AND);
        writer.varint((1 + prefixed_size(content) + nodes.len()) as u64);
        writer.byte(SEPARATION);
        writer.varint(content as u64);
        writer.bytes(&digest(span, key, nodes).to_le_bytes());
        writer.varint(span.as_micros());
        writer.prefixed(key);
        writer.bytes(nodes);
        Filter::from_code(writer.finish()?).ok()
    }

    /// The separation that the code of a filter was made with.
    pub(crate) fn of(code: &'a [u8]) -> Option<Self> {
        let root = Node::read(&mut Reader(code)).filter(|root| root.opcode == AND)?;
        let mut nodes = Reader(root.content);
        let node = Node::read(&mut nodes).filter(|node| node.opcode == SEPARATION)?;
        let mut reader = Reader(node.content);
        let stated = u64::from_le_bytes(reader.array()?);
        let (span, key) = (Duration::from_micros(reader.varint()?), reader.prefixed()?);
        (stated == digest(span, key, nodes.0)).then_some(Self { span, key, digest: stated })
    }
}

/// When a notification was published, and when it came here.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub(super) time: Timestamp,
    pub(super) at: Instant,
}

impl Passage {
    /// It goes by the time of publishing, so that every broker on the way decides alike. Where
    /// that has gone back, it goes by arrival.
    pub(super) fn is_apart_from(self, last: Self, span: Duration) -> bool {
        self.time.since(last.time).unwrap_or(self.at - last.at) >= span
    }
}
