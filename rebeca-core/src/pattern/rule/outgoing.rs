//! A result as it is published: with its time, its accuracy, and the rules that have led to it.

use super::Wait;
use crate::broker::{Broker, PublishOptions};
use crate::encoding::Writer;
use crate::error::PublishError;
use crate::notification::{Attribute, Text, Value};
use crate::pattern::detector::{Detection, Mark};
use crate::pattern::report::Concern;
use crate::pattern::reserved::{ACCURACY, AGE, RULES};

/// The most rules that may lead to one notification, one after another.
pub const MAX_CHAIN: usize = 16;

pub(super) const MARKS_BYTES: usize = MAX_CHAIN * (size_of::<Mark>() + 1) - 1;

pub(super) struct Outgoing<'a> {
    pub(super) result: Detection<'a>,
    pub(super) mark: Mark,
    pub(super) now: i64,
}

impl Outgoing<'_> {
    /// `None` if too many rules have led to it.
    #[inline]
    pub(super) fn attributes<'b>(
        &'b self,
        marks: &'b mut [u8; MARKS_BYTES],
    ) -> Option<impl Iterator<Item = Attribute<'b>> + Clone> {
        let (result, mut writer) = (&self.result, Writer::new(marks));
        if !result.rules.is_empty() {
            writer.bytes(result.rules);
            writer.byte(b' ');
        }
        writer.bytes(&self.mark);
        let rules = Attribute::new(RULES, Value::Text(Text(writer.finish()?)));
        let spans = [(AGE, self.now - result.time), (ACCURACY, result.accuracy.as_micros() as i64)];
        let spans =
            spans.into_iter().filter(|it| it.1 > 0).map(|(name, span)| Attribute::new(name, span));
        Some(result.attributes.iter().chain(spans.chain([rules])))
    }

    /// Gives what is to be reported if it is lost.
    pub(super) fn publish(
        &self,
        broker: &mut Broker<'_>,
        options: &PublishOptions,
    ) -> Result<Option<Concern>, Wait> {
        let marks = &mut [0; MARKS_BYTES];
        let Some(attributes) = self.attributes(marks) else { return Ok(Some(Concern::LongChain)) };
        match broker.publish_with(attributes, &[], options) {
            Ok(_) => Ok(None),
            Err(PublishError::Full) if !broker.is_writable() => Err(Wait::Inlet),
            Err(PublishError::Full | PublishError::NoLink | PublishError::Inactive) => {
                Err(Wait::Neighbor)
            }
            Err(_) => Ok(Some(Concern::Unpublished)),
        }
    }
}
