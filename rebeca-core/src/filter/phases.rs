//! The node by which a session's filter says which phases of transactions it wants.

use super::Filter;
use super::code::{AND, Node, PHASES};
use crate::encoding::{Reader, Writer};

/// The bytes of the node, and the most that it adds to a filter.
const NODE_BYTES: usize = 4;
pub(crate) const PHASES_OVERHEAD: usize = 1 + 5 + NODE_BYTES;

/// Two sets of phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Phases {
    pub(crate) wanted: u8,
    /// Those on which the session has a say.
    pub(crate) voting: u8,
}

impl Phases {
    /// The filter with this node in front. `None` if that is past the buffer or a filter's limits.
    pub(crate) fn join<'b>(self, filter: Filter<'_>, buffer: &'b mut [u8]) -> Option<Filter<'b>> {
        let root = filter.root();
        let rest = if root.opcode == AND { root.content } else { filter.0 };
        let mut writer = Writer::new(buffer);
        writer.byte(AND);
        writer.varint((NODE_BYTES + rest.len()) as u64);
        writer.bytes(&[PHASES, 2, self.wanted, self.voting]);
        writer.bytes(rest);
        Filter::from_code(writer.finish()?).ok()
    }

    /// What stands behind the node in a filter's code.
    pub(crate) fn rest(code: &[u8]) -> Option<&[u8]> {
        Node::read(&mut Reader(code))?.content.get(NODE_BYTES..)
    }

    /// Those of a filter's code, which need not have been checked.
    pub(crate) fn of(code: &[u8]) -> Option<Self> {
        let root = Node::read(&mut Reader(code)).filter(|it| it.opcode == AND)?;
        match Node::read(&mut Reader(root.content))? {
            Node { opcode: PHASES, content: &[wanted, voting, ..] } => {
                Some(Self { wanted, voting })
            }
            _ => None,
        }
    }
}
