//! Ports that the attributes of a component's scopes fill.

use crate::broker::Broker;
use crate::component::class::PortKind;
use crate::component::instance::{Instance, Work, with_broker_of};
use crate::memory::{Bytes, mix_bytes};
use crate::notification::{Attribute, Attributes};

/// Encodes the first value of each of these attributes that has one.
fn encode<'b>(broker: &Broker<'_>, names: &[&str], copy: &'b mut Bytes<'_>) -> Attributes<'b> {
    let found = |name| Some(Attribute::new(name, broker.scope_values(name).next()?));
    Attributes::encode_in(names.iter().copied().filter_map(found), copy).unwrap_or_default()
}

impl<'m> Instance<'m> {
    /// Gives each context port the scopes' values, if those have changed.
    pub(super) fn read_context(&mut self, work: &mut Work<'_, 'm>, copy: &mut Bytes<'_>) {
        for at in 0..self.ports.len() {
            if self.ports[at].port.kind != PortKind::Context || !self.is_active() {
                continue;
            }
            let (names, copy) = (self.ports[at].channels[0].names, &mut *copy);
            let read = with_broker_of(&mut self.scoping, work.runtime, move |it| {
                Ok(encode(it, names, copy))
            });
            let Some(values) = read.ok().filter(|it| it.size() > 0) else { continue };
            let digest = mix_bytes(0, values.0);
            if core::mem::replace(&mut self.ports[at].channels[0].seen, digest) != digest {
                self.take(work, at, names, values, None);
            }
        }
    }
}
