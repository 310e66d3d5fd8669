//! What a wire can do to the bytes on it. Each of these replaces the wire's tap.

use std::sync::{Arc, Mutex, mpsc};

use fastrand::Rng;

use crate::process::{LONG, until};
use crate::wire::Wire;

/// It ends each packet, and COBS keeps it out of their content.
pub const DELIMITER: u8 = 0;

/// How many bytes from each end have been flipped, dropped and inserted.
pub struct Noise(Arc<Mutex<[[usize; 3]; 2]>>);

impl Noise {
    /// The three faults take turns, at most 600 bytes apart.
    pub fn on(wire: &Wire, seed: u64) -> Self {
        let counts = Arc::new(Mutex::new([[0; 3]; 2]));
        let noise = Self(Arc::clone(&counts));
        let mut randoms = [0, 1].map(|end| Rng::with_seed(2 * seed + end));
        let mut gaps = randoms.each_mut().map(|random| random.usize(..100));
        wire.tap(move |from, bytes| {
            let (random, counts) = (&mut randoms[from], &mut counts.lock().unwrap()[from]);
            for byte in std::mem::take(bytes) {
                if gaps[from] > 0 {
                    gaps[from] -= 1;
                    bytes.push(byte);
                    continue;
                }
                let fault = counts.iter().sum::<usize>() % 3;
                match fault {
                    0 => bytes.push(byte ^ (1 << random.u8(..8))),
                    1 => {}
                    _ => {
                        bytes.extend([if random.bool() { DELIMITER } else { random.u8(..) }, byte])
                    }
                }
                counts[fault] += 1;
                gaps[from] = random.usize(..600);
            }
        });
        noise
    }

    pub fn has_done_everything_both_ways(&self) -> bool {
        self.0.lock().unwrap().as_flattened().iter().all(|&count| count > 0)
    }
}

/// A wire that has gone dead in the middle of a packet.
pub struct Cut<'a> {
    wire: &'a Wire,
    sender: usize,
    rest_of_packet: Vec<u8>,
}

impl<'a> Cut<'a> {
    /// Cuts the first packet from `sender` that is longer than an acknowledgement. `provoke` has to
    /// bring one about.
    pub fn make(wire: &'a Wire, sender: usize, provoke: impl FnOnce()) -> Self {
        const PASSED: usize = 10;
        let (done, rest) = mpsc::channel();
        let (mut packet, mut is_dead) = (Vec::new(), false);
        wire.tap(move |from, bytes| {
            bytes.retain(|&byte| {
                if is_dead || from != sender {
                    return !is_dead;
                }
                packet.push(byte);
                let passes = packet.len() <= PASSED;
                if byte == DELIMITER && passes {
                    packet.clear();
                } else if byte == DELIMITER {
                    is_dead = true;
                    done.send(packet.split_off(PASSED)).unwrap();
                }
                passes
            });
        });
        provoke();
        Self { wire, sender, rest_of_packet: rest.recv_timeout(LONG).expect("a packet to cut") }
    }

    /// Call it while the end `reset` is off. If that was sending, the other one is left with half a
    /// packet. Otherwise the first thing that it hears after its start is the second half.
    pub fn mend(self, reset: usize) {
        let Self { wire, sender, mut rest_of_packet } = self;
        let mut is_back = false;
        wire.tap(move |from, bytes| {
            is_back |= from == reset;
            if !is_back {
                bytes.clear();
            } else if from == sender && from != reset {
                bytes.splice(..0, rest_of_packet.drain(..));
            }
        });
    }
}

/// Which ends of a wire have been heard. What one sends before the other has started is lost, as on
/// a real line, whereas a pseudo-terminal would keep it.
pub struct Calls(Arc<Mutex<[bool; 2]>>);

impl Calls {
    pub fn on(wire: &Wire) -> Self {
        let heard = Arc::new(Mutex::new([false; 2]));
        let calls = Self(Arc::clone(&heard));
        wire.tap(move |from, bytes| {
            let mut heard = heard.lock().unwrap();
            heard[from] = true;
            if !heard[1 - from] {
                bytes.clear();
            }
        });
        calls
    }

    pub fn await_from(&self, end: usize) {
        until(|| self.0.lock().unwrap()[end]);
    }
}
