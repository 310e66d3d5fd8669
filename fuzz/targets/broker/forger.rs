//! Sits on a link, and changes, drops, repeats and invents the frames of one direction.

use std::collections::VecDeque;

use rebeca_fuzz::{Choices, varint};

const DATA: u8 = 2;
const LAST_KIND: usize = 0x18;

fn framed(content: &[u8]) -> Vec<u8> {
    [&varint(content.len() as u64), content].concat()
}

#[derive(Default)]
pub struct Forger<'a> {
    /// The start of a frame.
    partial: Vec<u8>,
    /// Every frame so far, without its length.
    seen: Vec<Vec<u8>>,
    /// For each of the next frames, the choices of what to do to it.
    plans: VecDeque<&'a [u8]>,
}

impl<'a> Forger<'a> {
    pub fn plan(&mut self, choices: &mut Choices<'a>) {
        self.plans.extend(vec![&[][..]; choices.below(4)]);
        self.plans.push_back(choices.some_bytes(12));
    }

    pub fn restart(&mut self) {
        self.partial.clear();
    }

    /// What arrives in the place of these bytes.
    pub fn pass(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.partial.extend(bytes);
        let (mut rest, mut passed) = (&self.partial[..], Vec::new());
        while let Ok((frame, after)) = postcard::take_from_bytes::<&[u8]>(rest) {
            self.seen.push(frame.to_vec());
            match self.plans.pop_front().unwrap_or_default() {
                [] => passed.extend(&rest[..rest.len() - after.len()]),
                [_] => {}
                plan => passed.extend(forged(frame, &mut Choices(plan))),
            }
            rest = after;
        }
        self.partial = rest.to_vec();
        passed
    }

    pub fn invent(&mut self, choices: &mut Choices<'_>) -> Vec<u8> {
        let earlier = self.seen.iter().rev().nth(choices.below(self.seen.len()));
        match (choices.below(8), earlier) {
            (0, Some(frame)) => framed(frame),
            (1..5, Some(frame)) => forged(frame, choices),
            (5, _) => choices.some_bytes(64).to_vec(),
            (6, _) => framed(choices.some_bytes(96)),
            _ => {
                let mut frame = vec![choices.below(LAST_KIND + 1) as u8];
                (0..choices.below(6)).for_each(|_| frame.extend(varint(choices.number())));
                framed(&frame)
            }
        }
    }
}

/// The frame with a change. Lengths are put right, so that the change gets past their checks.
fn forged(frame: &[u8], choices: &mut Choices<'_>) -> Vec<u8> {
    let mut changed = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        choices.mutate(&mut bytes);
        if choices.rarely(4) {
            choices.mutate(&mut bytes);
        }
        framed(&bytes)
    };
    if let [DATA, records @ ..] = frame
        && let Ok((record, rest)) = postcard::take_from_bytes::<&[u8]>(records)
    {
        return framed(&[&[DATA], &changed(record)[..], rest].concat());
    }
    changed(frame)
}
