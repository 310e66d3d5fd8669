//! A question or an answer, with the links that it has yet to take.

use crate::encoding::{Reader, Writer};
use crate::notification::{Attributes, BrokerId};

/// The longest frame that holds a letter. One on a link with shorter frames has to fit those.
pub const MAX_LETTER: usize = 4096;

/// What one broker is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// What it is about.
    pub topic: Topic<'a>,
    /// 0 for the first page, or else what the last one had in [`Tag::More`](super::Tag).
    pub cursor: u64,
}

/// What a question is about. A *party* is 0 for the broker's own program, and else 1 more than a link's slot.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Topic<'a> {
    /// The broker as it stands.
    Report {
        /// The [bits](super::Section::bit) of the sections that are wanted.
        sections: u32,
        /// Unless 0, the only party whose filters are wanted.
        party: u32,
    },
    /// What would become of a notification on its way through the broker, whether or not it is wanted.
    Trace {
        /// The party that it comes from.
        from: u32,
        /// The party that it goes to.
        to: u32,
        /// That first party is its publisher, so its role and advertisements count.
        is_published: bool,
        /// What the last broker had in [`Tag::Extensions`](super::Tag).
        extensions: &'a [u8],
        /// The notification's, encoded.
        attributes: &'a [u8],
    },
}

impl<'a> Question<'a> {
    /// Asks for the page at a cursor.
    pub const fn new(topic: Topic<'a>, cursor: u64) -> Self {
        Self { topic, cursor }
    }

    pub(crate) fn write(&self, writer: &mut Writer<'_>) {
        match self.topic {
            Topic::Report { sections, party } => writer.put(&(0u8, self.cursor, sections, party)),
            Topic::Trace { from, to, is_published, extensions, attributes } => {
                writer.put(&(1u8, self.cursor, from, to, is_published));
                writer.prefixed(extensions);
                writer.prefixed(attributes);
            }
        }
    }

    /// `None` for one that this version does not understand. What follows its fields is passed by.
    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let reader = &mut Reader(bytes);
        let (topic, cursor) = (reader.byte()?, reader.varint()?);
        let (first, second) = (reader.varint()? as u32, reader.varint()? as u32);
        let topic = match topic {
            0 => Topic::Report { sections: first, party: second },
            1 => Topic::Trace {
                from: first,
                to: second,
                is_published: reader.byte()? != 0,
                extensions: reader.prefixed()?,
                attributes: Attributes::check(reader.prefixed()?).ok()?.0,
            },
            _ => return None,
        };
        Some(Self { topic, cursor })
    }
}

/// What has come of a question. The numbers travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[non_exhaustive]
pub enum Outcome {
    /// The broker has answered with a page.
    Page = 0,
    /// The route does not lead to it any more.
    Gone = 1,
    /// The question, or its route, is too long for a link on the way.
    TooLarge = 2,
    /// The broker does not understand the question, or this one does not understand the answer.
    Unknown = 3,
}

/// An answer to a question that this broker has asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Answer<'a> {
    /// That of the question.
    pub serial: u32,
    /// Whom it is about. A leaf's broker vouches for that.
    pub broker: BrokerId,
    /// What has come of the question.
    pub outcome: Outcome,
    /// The page, which [`Fields`](super::Fields) reads.
    pub page: &'a [u8],
}

#[derive(Clone, Copy)]
pub(crate) enum Sort<'a> {
    Question {
        /// The longest frame that the answer may take.
        room: usize,
        /// The route of the answer from the next broker on.
        behind: &'a [u8],
    },
    Answer,
}

#[derive(Clone, Copy)]
pub(crate) struct Letter<'a> {
    pub(crate) sort: Sort<'a>,
    pub(crate) serial: [u8; 4],
    /// The broker that is asked.
    pub(crate) broker: [u8; 8],
    /// A varint for each broker from here on that passes it on: the slot of its next link.
    pub(crate) ahead: &'a [u8],
    /// Those that pass it on do not look into this.
    pub(crate) body: &'a [u8],
}

impl<'a> Letter<'a> {
    /// A letter that starts with the same so many bytes as another is a repeat of it.
    pub(super) const IDENTITY: usize = 1 + 4 + 8;

    /// `None` for one that is cut short, or of a later version.
    pub(crate) fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let (sort, serial, broker) = (reader.byte()?, reader.array()?, reader.array()?);
        let ahead = reader.prefixed()?;
        let sort = match sort {
            0 => Sort::Question {
                room: reader.varint()?.min(MAX_LETTER as u64) as usize,
                behind: reader.prefixed()?,
            },
            1 => Sort::Answer,
            _ => return None,
        };
        Some(Self { sort, serial, broker, ahead, body: reader.0 })
    }

    /// Whether a letter's bytes are those of an answer.
    #[cfg(feature = "access")]
    pub(crate) fn is_answer(bytes: &[u8]) -> bool {
        bytes.first() == Some(&1)
    }

    /// A question's answer is to go back by `back` first.
    #[inline(never)]
    pub(crate) fn write(&self, back: Option<usize>, writer: &mut Writer<'_>) {
        writer.byte(matches!(self.sort, Sort::Answer).into());
        writer.bytes(&self.serial);
        writer.bytes(&self.broker);
        writer.prefixed(self.ahead);
        if let Sort::Question { room, behind } = self.sort {
            let added = back.map_or(0, |slot| crate::encoding::varint_size(slot as u64));
            writer.varint(room as u64);
            writer.varint((added + behind.len()) as u64);
            back.into_iter().for_each(|slot| writer.varint(slot as u64));
            writer.bytes(behind);
        }
        writer.bytes(self.body);
    }

    pub(crate) fn length(&self, back: Option<usize>) -> usize {
        let mut measure = Writer::new(&mut []);
        self.write(back, &mut measure);
        measure.length()
    }

    pub(crate) fn answer(&self) -> Answer<'a> {
        let (outcome, page) = match self.body {
            [0, page @ ..] => (Outcome::Page, page),
            [1, ..] => (Outcome::Gone, &[][..]),
            [2, ..] => (Outcome::TooLarge, &[][..]),
            _ => (Outcome::Unknown, &[][..]),
        };
        Answer {
            serial: u32::from_le_bytes(self.serial),
            broker: BrokerId(u64::from_le_bytes(self.broker)),
            outcome,
            page,
        }
    }
}
