//! What joins the two brokers: a wire, or a hub with a store, without which they could have no sessions.

use std::ptr;

use rebeca::handle::rebeca_process;
use rebeca::handle::rebeca_t;
use rebeca::link::*;
use rebeca::status::REBECA_OK;
use rebeca::value::rebeca_bytes_t;
use rebeca_core::{Instant, LinkId, LinkOptions};
use rebeca_fuzz::Node;

use crate::callbacks::touch;

pub struct Wires<'m> {
    pub brokers: [*mut rebeca_t; 2],
    pub links: [rebeca_link_t; 2],
    pub hub: Option<Node<'m>>,
    pub at_hub: Vec<LinkId>,
    pub now: Instant,
}

impl Wires<'_> {
    pub unsafe fn link_up(&mut self) {
        for (broker, link) in self.brokers.into_iter().zip(&mut self.links) {
            unsafe {
                rebeca_link_close(broker, *link);
                rebeca_link_open(broker, ptr::null(), link);
            }
        }
        if let Some(Node { broker, .. }) = &mut self.hub {
            self.at_hub.drain(..).for_each(|link| broker.close_link(link).unwrap());
            self.at_hub.extend((0..2).map(|_| broker.open_link(LinkOptions::default()).unwrap()));
        }
    }

    unsafe fn give(&self, to: usize, bytes: &[u8]) {
        unsafe {
            rebeca_link_receive(
                self.brokers[to],
                self.links[to],
                bytes.as_ptr().cast(),
                bytes.len(),
            )
        };
    }

    /// Empty if there is nothing to take.
    unsafe fn take(&self, from: usize, most: usize) -> Vec<u8> {
        let (broker, link) = (self.brokers[from], self.links[from]);
        let mut bytes = rebeca_bytes_t { data: ptr::null(), length: 0 };
        unsafe {
            if rebeca_link_transmit(broker, link, &mut bytes) != REBECA_OK || bytes.length == 0 {
                return Vec::new();
            }
            let copy = touch(bytes.data, bytes.length.min(most));
            assert_eq!(rebeca_link_complete(broker, link, copy.len()), REBECA_OK);
            copy
        }
    }

    /// Moves a few pieces of at most so many bytes each way.
    pub unsafe fn carry(&mut self, most: usize) {
        for side in 0..2 {
            assert_eq!(unsafe { rebeca_process(self.brokers[side], 0) }, REBECA_OK);
            for _ in 0..4 {
                let sent = unsafe { self.take(side, most) };
                let (to, bytes) = match &mut self.hub {
                    Some(hub) => {
                        hub.broker.handle_receive(self.at_hub[side], &sent).unwrap();
                        hub.turn(self.now);
                        (side, hub.transmit(self.at_hub[side]).unwrap_or_default())
                    }
                    None => (1 - side, sent),
                };
                if bytes.is_empty() {
                    break;
                }
                unsafe { self.give(to, &bytes) };
            }
        }
    }
}
