//! Notices as the lines of a log.

use std::collections::HashSet;

use rebeca_core::ScopeId;

use crate::notice::printable;
use crate::{Handle, Notice};

/// How much a line matters. The gravest has the lowest number, and the numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LogLevel {
    /// Something does not work until somebody acts.
    Error = 1,
    /// Something was lost, refused or held up.
    Warning = 2,
    /// The usual course of things, which an operator wants to see.
    Info = 3,
    /// News for the program, and not for people.
    Debug = 4,
}

/// Gives notices their level and their line. It has to see all of a node's, in order.
#[derive(Debug, Default)]
pub struct Logbook {
    /// What comes into force is worth a line if it was said not to be.
    refused_scopes: HashSet<ScopeId>,
    is_inactive: bool,
}

impl Logbook {
    /// No character in the line can break it or steer a terminal. It is called from a callback.
    pub fn entry(&mut self, node: &Handle, notice: &Notice) -> (LogLevel, String) {
        let rule = match *notice {
            Notice::InForce(id)
            | Notice::Partial(id, _)
            | Notice::Missed(id, _)
            | Notice::Session(id, _) => node.with_rule(id, |rule| rule.name().to_string()).ok(),
            _ => None,
        };
        let has_stopped = matches!(notice, Notice::Session(_, state) if state.is_final());
        let line = match &rule {
            Some(name) if has_stopped => format!("rule {name} has stopped: {notice}"),
            Some(name) if !name.is_empty() => format!("rule {name}: {notice}"),
            _ => notice.to_string(),
        };
        (self.level(notice, rule.is_some()), printable(line.as_str().into()))
    }

    fn level(&mut self, notice: &Notice, is_of_rule: bool) -> LogLevel {
        use LogLevel::*;
        let info_if = |is_news| if is_news { Info } else { Debug };
        match notice {
            Notice::Cycle
            | Notice::IdConflict(_)
            | Notice::StoreFailed(_)
            | Notice::NotReloaded(_) => Error,
            Notice::Session(_, state) if is_of_rule && state.is_final() => Error,
            Notice::Listening(_)
            | Notice::ServingMetrics(_)
            | Notice::LinkUp { .. }
            | Notice::LinkStandby { .. }
            | Notice::LinkActive { .. }
            | Notice::LinkDown { is_client: true, .. }
            | Notice::PublisherAlive(..)
            | Notice::JoinAsked { .. }
            | Notice::Session(..)
            | Notice::StoreHasRoom
            | Notice::Reloaded(_) => Info,
            Notice::Joining
            | Notice::Acknowledged(_)
            | Notice::Transaction(..)
            | Notice::DemandChanged
            | Notice::Writable => Debug,
            Notice::Custody(custody) if custody.hindrance.is_none() => Debug,
            // A rule reports what it misses itself.
            Notice::Missed(..) if is_of_rule => Debug,
            Notice::InForce(_) => info_if(is_of_rule),
            Notice::ScopeOpen(id, _) => info_if(self.refused_scopes.remove(id)),
            Notice::Active(_) => info_if(std::mem::take(&mut self.is_inactive)),
            Notice::ScopeRefused(id, _) => {
                self.refused_scopes.insert(*id);
                Warning
            }
            Notice::Inactive(_) => {
                self.is_inactive = true;
                Warning
            }
            _ => Warning,
        }
    }
}
