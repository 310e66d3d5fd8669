//! Passes the letters of management on, and answers those that are for this broker.

mod report;
mod trace;

use core::mem;

#[cfg(feature = "scopes")]
pub(super) use trace::leads_to;

use super::Broker;
use crate::encoding::{Reader, Writer};
use crate::limits::Limits;
use crate::link::LinkState;
use crate::management::{
    Answer, Letter, Loss, Losses, MAX_LETTER, Mailbox, Outcome, Page, Question, Sort, Tag, Topic,
};
use crate::memory::{Block, Size};
use crate::notification::{Attributes, BrokerId};
use crate::time::Instant;
use crate::wire::{Feature, Frames, Role};

/// The longest answer on a narrow link, where a notification may have to wait behind it.
const NARROW_PAGE: usize = 256;
/// A leaf may owe so many answers.
const MOST_OWED: u8 = 64;

pub(super) struct Management<'m> {
    mailbox: Mailbox<'m>,
    losses: Losses<'m>,
    started: Instant,
    dials_down: u32,
}

impl<'m> Management<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Mailbox::size(limits) + Losses::SIZE
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits, now: Instant) -> Self {
        let (mailbox, losses) = (Mailbox::new(block, limits), Losses::new(block));
        Self { mailbox, losses, started: now, dials_down: 0 }
    }
}

impl Broker<'_> {
    /// Asks the broker at the end of a route, which has the [slot](crate::LinkId::slot) of a link here,
    /// then that of one at the neighbor, and so on. With an empty route this broker asks itself.
    ///
    /// The answer has the same `serial`. Either may be lost, so ask again if
    /// [`poll_answer`](Self::poll_answer) does not give it. False if the question is past [`MAX_LETTER`].
    #[doc(hidden)]
    pub fn ask(
        &mut self,
        broker: BrokerId,
        route: &[u16],
        serial: u32,
        question: &Question<'_>,
    ) -> bool {
        let buffer = &mut [0; MAX_LETTER];
        let mut writer = Writer::new(buffer);
        route.iter().for_each(|&slot| writer.varint(slot.into()));
        let route_length = writer.length();
        question.write(&mut writer);
        let Some(bytes) = writer.finish() else { return false };
        let (ahead, body) = bytes.split_at(route_length);
        let sort = Sort::Question { room: MAX_LETTER, behind: &[] };
        let (serial, broker) = (serial.to_le_bytes(), broker.0.to_le_bytes());
        self.pass_letter(None, Letter { sort, serial, broker, ahead, body });
        true
    }

    /// Shows `read` the oldest answer that has come, if there is one, and drops it. No event announces it.
    #[doc(hidden)]
    pub fn poll_answer<T>(&mut self, read: impl FnOnce(Answer<'_>) -> T) -> Option<T> {
        let (place, letter) = self.management.mailbox.first(Mailbox::OWN)?;
        let result = Letter::read(letter).map(|letter| read(letter.answer()));
        self.management.mailbox.remove(place);
        result
    }

    /// For its reports: how many links its host was told to keep, and does not have.
    #[doc(hidden)]
    pub fn set_dials_down(&mut self, count: u32) {
        self.management.dials_down = count;
    }

    pub(super) fn handle_letter(&mut self, slot: usize, content: &[u8]) {
        let Some(mut letter) = Letter::read(content) else { return };
        let link = &mut self.links[slot];
        // A leaf speaks for itself alone and only when it is asked, and cannot say that it has gone.
        if matches!(letter.sort, Sort::Answer) && link.peer.role == Role::Leaf {
            let Some(owed) = link.post.owed_answers.checked_sub(1) else { return };
            (link.post.owed_answers, letter.broker) = (owed, link.peer.id.0.to_le_bytes());
            if letter.answer().outcome == Outcome::Gone {
                letter.body = &[Outcome::Unknown as u8];
            }
        }
        self.pass_letter(Some(slot), letter);
    }

    #[inline(never)]
    fn pass_letter(&mut self, from: Option<usize>, mut letter: Letter<'_>) {
        if let Sort::Question { room, .. } = &mut letter.sort {
            let is_narrow = from.is_some_and(|slot| self.links[slot].is_narrow());
            let most = if is_narrow { NARROW_PAGE } else { MAX_LETTER };
            *room = self.longest_frame(from).min(most).min(*room);
        }
        if letter.ahead.is_empty() {
            return match letter.sort {
                Sort::Question { .. } => self.answer_letter(from, &letter, Outcome::Page),
                Sort::Answer => _ = self.post_letter(None, &letter, None),
            };
        }
        let mut ahead = Reader(letter.ahead);
        let next = ahead.varint().and_then(|slot| usize::try_from(slot).ok());
        letter.ahead = ahead.0;
        let outcome = match next.filter(|&next| self.may_pass(from, next, &letter)) {
            Some(next) if self.post_letter(Some(next), &letter, from) => return,
            Some(_) => Outcome::TooLarge,
            None => Outcome::Gone,
        };
        self.answer_letter(from, &letter, outcome);
    }

    fn may_pass(&self, from: Option<usize>, next: usize, letter: &Letter<'_>) -> bool {
        let Some(link) = self.links.get(next) else { return false };
        // A slot may have been given to another neighbor since the route was found.
        let is_meant = match letter.sort {
            Sort::Question { .. } if letter.ahead.is_empty() => {
                link.peer.id.0.to_le_bytes() == letter.broker
            }
            Sort::Question { .. } => link.peer.role == Role::Transit,
            Sort::Answer => self.may_see_answers(next),
        };
        is_meant
            && link.is_greeted()
            && link.peer.features.has(Feature::Management)
            && from.is_none_or(|from| from != next && self.role == Role::Transit)
    }

    #[cfg(not(feature = "access"))]
    fn may_see_answers(&self, _slot: usize) -> bool {
        true
    }

    /// That of a letter to or from a link, or for `None` the program.
    fn longest_frame(&self, slot: Option<usize>) -> usize {
        let own = MAX_LETTER.min(self.limits.frame_bytes as usize);
        slot.map_or(own, |slot| own.min(self.links[slot].peer.max_frame))
    }

    /// False if it is too long.
    #[inline(never)]
    fn post_letter(&mut self, to: Option<usize>, letter: &Letter<'_>, from: Option<usize>) -> bool {
        let length = letter.length(from);
        if length >= self.longest_frame(to) {
            return false;
        }
        letter.write(from, &mut Writer::new(self.management.mailbox.draft(length)));
        self.post_draft(to, length);
        if let (Some(slot), Sort::Question { .. }) = (to, letter.sort) {
            let owed = &mut self.links[slot].post.owed_answers;
            *owed = MOST_OWED.min(*owed + 1);
        }
        true
    }

    fn post_draft(&mut self, to: Option<usize>, length: usize) {
        self.management.mailbox.post(to.unwrap_or(Mailbox::OWN), length);
        if let Some(slot) = to {
            self.links[slot].post.has_letters = true;
            self.routing.ready.insert(slot);
        }
    }

    /// Answers a letter that goes no further, if it is a question.
    #[inline(never)]
    fn answer_letter(&mut self, to: Option<usize>, letter: &Letter<'_>, outcome: Outcome) {
        let Sort::Question { room, behind } = letter.sort else { return };
        let answer = Letter { sort: Sort::Answer, ahead: behind, body: &[0], ..*letter };
        // The frame's kind takes a byte.
        let (head, most) = (answer.length(None), room.saturating_sub(1));
        let question = match Question::read(letter.body) {
            _ if outcome != Outcome::Page => Err(outcome),
            _ if head + Page::LEAST > most => Err(Outcome::TooLarge),
            question => question.ok_or(Outcome::Unknown),
        };
        let question = match question {
            Ok(question) => question,
            Err(outcome) => {
                self.post_letter(to, &Letter { body: &[outcome as u8], ..answer }, None);
                return;
            }
        };
        let mut mailbox = mem::take(&mut self.management.mailbox);
        let (start, rest) = mailbox.draft(most).split_at_mut(head);
        answer.write(None, &mut Writer::new(start));
        let mut page = Page::new(rest, question.cursor);
        page.number(Tag::Clock, (self.now - self.management.started).as_micros());
        match question.topic {
            Topic::Report { sections, party } => self.report(sections, party, &mut page),
            Topic::Trace { from, to, is_published, extensions, attributes } => {
                let attributes = Attributes(attributes);
                self.trace([from, to], is_published, extensions, attributes, &mut page)
            }
        }
        let length = head + page.finish();
        self.management.mailbox = mailbox;
        self.post_draft(to, length);
    }

    #[inline(always)]
    pub(super) fn write_letters(&mut self, slot: usize) {
        if self.links[slot].post.has_letters {
            self.write_waiting_letters(slot);
        }
    }

    /// A narrow link takes one at a time, so that a notification waits for no more than that.
    #[inline(never)]
    fn write_waiting_letters(&mut self, slot: usize) {
        let (link, mailbox) = (&mut self.links[slot], &mut self.management.mailbox);
        let position = link.outflow.position();
        while let Some((place, letter)) = mailbox.first(slot) {
            if link.is_narrow() && link.unsent() > 0 {
                let due = link.post.pace.due(position, letter.len(), self.now);
                if due > self.now {
                    return self.timers.schedule(due);
                }
            }
            if !Frames(&mut link.head).send_raw(Feature::Management.kind(), letter) {
                return;
            }
            mailbox.remove(place);
            if link.is_narrow() {
                return link.post.pace.note_letter(position);
            }
        }
        link.post.has_letters = false;
    }

    /// A deadline has passed, which may be that of a letter which yields to notifications.
    #[inline(always)]
    pub(super) fn wake_letters(&mut self, slot: usize) {
        if self.links[slot].post.has_letters {
            self.routing.ready.insert(slot);
        }
    }

    /// A link that was greeted has ended.
    pub(super) fn close_for_management(&mut self, slot: usize) {
        let (link, management) = (&mut self.links[slot], &mut self.management);
        link.post = Default::default();
        while let Some((place, _)) = management.mailbox.first(slot) {
            management.mailbox.remove(place);
        }
        management.losses.add(Loss {
            id: link.peer.id,
            name: link.peer.name.clone(),
            is_transit: link.peer.role == Role::Transit,
            fault: if let Some(LinkState::Broken(it)) = link.state { it.fault as u8 } else { 0 },
            at: self.now,
        });
    }
}
