//! The broker's events, as notices for the program and as changes to connections.

use rebeca_core::{Event, LinkId, Role, SubscriptionId};

use super::Network;
use crate::Notice;
use crate::notice::printable;

impl Network {
    /// Takes the broker's news, and notes which connections it has something for.
    #[inline]
    pub(crate) fn collect(&mut self) {
        while let Some(event) = self.broker.get_mut().poll_event() {
            let notice = self.handle_event(event);
            self.notices.extend(notice);
        }
        while let Some(link) = self.broker.get_mut().poll_ready() {
            match self.key_of(link) {
                Some(key) => self.list(key),
                None => self.notices.is_alarmed = true,
            }
        }
    }

    pub(super) fn tell_of_cycle(&mut self) {
        if !self.has_told_of_cycle && self.broker.get().counters().circled > 0 {
            self.has_told_of_cycle = true;
            self.notices.push(Notice::Cycle);
        }
    }

    fn name_of(&self, link: LinkId) -> String {
        self.broker.get().link_info(link).map(|info| printable(info.name)).unwrap_or_default()
    }

    pub(crate) fn laggards(&self, id: SubscriptionId) -> Vec<String> {
        self.broker.get().laggards(id).into_iter().flatten().map(printable).collect()
    }

    fn handle_event(&mut self, event: Event) -> Option<Notice> {
        Some(match event {
            Event::LinkUp(link) => {
                let (key, name) = (self.key_of(link)?, self.name_of(link));
                let connection = &mut self.connections[key];
                (connection.neighbor, connection.breakage) = (Some(name.clone()), None);
                connection.was_ever_up = true;
                connection.is_client = connection.dial.is_none()
                    && self.broker.get().link_info(link).is_ok_and(|it| it.role == Role::Leaf);
                connection.dial.into_iter().for_each(|dial| self.dials[dial].link_up(link));
                Notice::LinkUp { link, address: connection.address.clone(), name }
            }
            Event::LinkStandby(link) => {
                let address = self.connections[self.key_of(link)?].address.clone();
                Notice::LinkStandby { link, name: self.name_of(link), address }
            }
            Event::LinkActive(link) => {
                let address = self.connections[self.key_of(link)?].address.clone();
                Notice::LinkActive { link, name: self.name_of(link), address }
            }
            Event::IdConflict(id) => Notice::IdConflict(id),
            Event::LinkBroken(link, breakage) => {
                self.handle_breakage(self.key_of(link)?, breakage)?
            }
            Event::StatusAsked(link) => {
                self.answer_status(link);
                return None;
            }
            Event::Widened(link, cause) => {
                Notice::Widened { link, name: self.name_of(link), cause }
            }
            Event::Denied(link, denied) => {
                if denied.by_neighbor {
                    self.access.denial = Some(denied.denial);
                    self.access.loss =
                        Some(denied.denial).filter(|it| it.is_loss()).or(self.access.loss);
                }
                let identity = self.broker.get().identity_of(link).ok().flatten().map(printable);
                Notice::Denied { link, name: self.name_of(link), identity, denied }
            }
            Event::InForce(id) => Notice::InForce(id),
            Event::Partial(id) => Notice::Partial(id, self.laggards(id)),
            Event::Missed(id, count) => Notice::Missed(id, count),
            Event::DeadlineMissed(id, key) => Notice::DeadlineMissed(id, key),
            Event::PublisherAlive(id, publisher) => Notice::PublisherAlive(id, publisher),
            Event::PublisherLost(id, publisher) => Notice::PublisherLost(id, publisher),
            Event::QosMismatch(id, publisher, unmet) => Notice::QosMismatch(id, publisher, unmet),
            Event::MembershipChanged => Notice::of_membership(self.broker.get()),
            Event::ScopeStanding(id) => Notice::of_standing(self.broker.get(), id)?,
            Event::JoinAsked(request) => Notice::of_request(self.broker.get(), request)?,
            Event::ScopeOverflow(id) => {
                Notice::ScopeOverflow(id, printable(self.broker.get().overflowed_scope()))
            }
            Event::ConceptTrouble => {
                let broker = self.broker.get();
                let (error, unconverted) = (broker.concept_trouble()?, broker.unconverted());
                Notice::ConceptTrouble { fault: error.fault, words: error.to_string(), unconverted }
            }
            Event::DemandChanged => Notice::DemandChanged,
            Event::CustodyChanged => Notice::Custody(self.broker.get().custody()),
            Event::SessionChanged(id) => {
                Notice::Session(id, self.broker.get().session_state(id).ok()?)
            }
            Event::Acknowledged(id) => Notice::Acknowledged(id),
            Event::Transaction(id, state) => Notice::Transaction(id, state),
            Event::TransactionLimit(limit) => Notice::TransactionLimit(limit),
            Event::Writable => Notice::Writable,
            Event::MemberLeft => {
                self.notices.is_alarmed = true;
                return None;
            }
            _ => return None,
        })
    }
}
