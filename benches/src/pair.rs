//! Two brokers that are joined in memory, and the work that they do until both are idle.

use anyhow::Result;
use rebeca_core::{Broker, Duration, Instant, LinkId, LinkOptions};

use crate::timing::Stopwatch;

/// Calls between two turns of the brokers.
pub(crate) const BATCH: usize = 100;
/// Brokers with no deadline this near are idle. Background work goes in shorter intervals, and
/// heartbeats in longer ones.
const HORIZON: Duration = Duration::from_millis(100);

/// A step's CPU seconds, those of its longest turn, the seconds that the brokers' clock has moved,
/// and the filters that the neighbor is left with.
pub(crate) type Figures = [f64; 4];

/// The subscribers are at `near` and the publisher at `far`. Their clock moves only when both
/// wait for it.
pub(crate) struct Pair<'m> {
    pub(crate) near: Broker<'m>,
    pub(crate) far: Broker<'m>,
    to_far: LinkId,
    to_near: LinkId,
    now: Instant,
    longest_turn: f64,
}

impl<'m> Pair<'m> {
    pub(crate) fn join(mut near: Broker<'m>, mut far: Broker<'m>) -> Result<Self> {
        let to_far = near.open_link(LinkOptions::default())?;
        let to_near = far.open_link(LinkOptions::default())?;
        let mut pair = Self { near, far, to_far, to_near, now: Instant::ZERO, longest_turn: 0.0 };
        pair.run_until_idle()?;
        Ok(pair)
    }

    /// One turn of each broker's loop, for which a notification would wait. False if neither sent.
    pub(crate) fn turn(&mut self) -> Result<bool> {
        let watch = Stopwatch::start();
        self.near.set_time(self.now);
        self.far.set_time(self.now);
        let has_sent = send(&mut self.near, self.to_far, &mut self.far, self.to_near)?
            | send(&mut self.far, self.to_near, &mut self.near, self.to_far)?;
        self.longest_turn = self.longest_turn.max(watch.seconds());
        Ok(has_sent)
    }

    pub(crate) fn run_until_idle(&mut self) -> Result<()> {
        loop {
            while self.turn()? {}
            match self.near.poll_timeout().into_iter().chain(self.far.poll_timeout()).min() {
                Some(next) if next <= self.now + HORIZON => self.now = self.now.max(next),
                _ => return Ok(()),
            }
        }
    }

    /// Measures a step with all that follows from it.
    pub(crate) fn time(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<Figures> {
        self.longest_turn = 0.0;
        let (watch, start) = (Stopwatch::start(), self.now);
        step(self)?;
        self.run_until_idle()?;
        let time = watch.seconds();
        let waited = (self.now.as_micros() - start.as_micros()) as f64 * 1e-6;
        let sent = self.far.link_info(self.to_near)?.filters_received;
        Ok([time, self.longest_turn, waited, sent.into()])
    }
}

/// Gives `sender` its turn, and `receiver` what it transmits. False if that was nothing.
fn send(
    sender: &mut Broker<'_>,
    outgoing: LinkId,
    receiver: &mut Broker<'_>,
    incoming: LinkId,
) -> Result<bool> {
    sender.handle_timeout();
    let mut has_sent = false;
    while let Some(transmit) = sender.poll_transmit(outgoing)? {
        receiver.handle_receive(incoming, transmit.head)?;
        receiver.handle_receive(incoming, transmit.body)?;
        let length = transmit.head.len() + transmit.body.len();
        sender.complete_transmit(outgoing, length)?;
        has_sent = true;
    }
    while sender.poll_event().is_some() {}
    Ok(has_sent)
}
