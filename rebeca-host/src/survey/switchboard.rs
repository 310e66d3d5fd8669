//! Carries on many inquiries through one node, and only a few at a time.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rebeca_core::management::Outcome;
use rebeca_core::{Broker, BrokerId, Denial};

use super::Report;
use super::inquiry::Inquiry;
use crate::{Error, Handle};

/// The most questions whose answers may be on their way.
const WINDOW: usize = 16;
/// How often it looks for questions that are to be repeated.
const GLANCE: Duration = Duration::from_millis(100);

/// Inquiries, each under a key of its owner's.
pub(super) type Inquiries<K> = BTreeMap<K, Inquiry>;

type Ended<K> = (K, Result<Report, Outcome>);

/// A node has one at a time, since it takes all answers.
pub(super) struct Switchboard {
    node: Handle,
    serials: u32,
}

/// A page, and what the answer says besides.
struct Reply {
    serial: u32,
    broker: BrokerId,
    outcome: Outcome,
    page: Vec<u8>,
}

impl Switchboard {
    pub(super) fn new(node: &Handle) -> Result<Self, Error> {
        if node.shared.is_surveying.swap(true, SeqCst) {
            return Err(Error::WrongMoment("this broker is making another survey"));
        }
        Ok(Self { node: node.clone(), serials: getrandom::u32().unwrap_or(0) })
    }

    /// Asks what is due, and waits a moment for answers, but not past `until`. Gives the inquiries that
    /// have ended.
    pub(super) fn exchange<K: Ord + Copy>(
        &mut self,
        inquiries: &mut Inquiries<K>,
        until: Option<Instant>,
    ) -> Result<Vec<Ended<K>>, Error> {
        let serials = &mut self.serials;
        let too_large = self.node.with(|broker| ask_what_is_due(broker, inquiries, serials))?;
        let mut ended: Vec<_> =
            too_large.into_iter().map(|it| (it, Err(Outcome::TooLarge))).collect();
        let left = until.map_or(GLANCE, |it| it.saturating_duration_since(Instant::now()));
        for reply in
            self.replies(if ended.is_empty() { left.min(GLANCE) } else { Duration::ZERO })?
        {
            let found = inquiries.iter_mut().find(|it| it.1.awaits(reply.serial, reply.broker));
            let Some((&key, inquiry)) = found else { continue };
            if reply.outcome != Outcome::Page {
                ended.push((key, Err(reply.outcome)));
            } else if inquiry.take(&reply.page) {
                ended.push((key, Ok(std::mem::take(&mut inquiry.report))));
            } else {
                continue;
            }
            inquiries.remove(&key);
        }
        ended.iter().for_each(|(key, _)| drop(inquiries.remove(key)));
        Ok(ended)
    }

    fn replies(&self, timeout: Duration) -> Result<Vec<Reply>, Error> {
        self.node.shared.wait(Some(timeout), |state, is_last| {
            if state.network.access.denial.take_if(|it| *it == Denial::Status).is_some() {
                return Err(Error::Denied(Denial::Status));
            }
            let broker = state.network.broker.get_mut();
            let next = || {
                broker.poll_answer(|it| Reply {
                    serial: it.serial,
                    broker: it.broker,
                    outcome: it.outcome,
                    page: it.page.to_vec(),
                })
            };
            let replies: Vec<_> = std::iter::from_fn(next).collect();
            Ok((is_last || !replies.is_empty()).then_some(replies))
        })
    }
}

impl Drop for Switchboard {
    fn drop(&mut self) {
        self.node.shared.is_surveying.store(false, SeqCst);
    }
}

/// All brokers behind one narrow link take turns. Gives the questions that are too large.
fn ask_what_is_due<K: Ord + Copy>(
    broker: &mut Broker<'_>,
    inquiries: &mut Inquiries<K>,
    serials: &mut u32,
) -> Vec<K> {
    let (now, mut too_large) = (Instant::now(), Vec::new());
    // Its own mailbox holds four of its frames.
    let window = (broker.limits().frame_bytes as usize / 1024).clamp(2, WINDOW);
    let mut gates: Vec<_> =
        inquiries.values().filter(|it| it.is_in_flight(now)).map(|it| it.gate).collect();
    // A broker that does not answer holds up none that has not been asked.
    for is_repeat in [false, true] {
        for (&key, inquiry) in inquiries.iter_mut() {
            if gates.len() >= window {
                break;
            } else if inquiry.is_due(now)
                && inquiry.waited(now).is_zero() != is_repeat
                && (inquiry.gate.is_none() || !gates.contains(&inquiry.gate))
            {
                gates.push(inquiry.gate);
                too_large.extend((!inquiry.ask(broker, serials, now)).then_some(key));
            }
        }
    }
    too_large
}
