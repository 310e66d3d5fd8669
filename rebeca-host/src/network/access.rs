//! Tokens and roles at a node, and connections that have yet to say who they are.

use std::collections::VecDeque;

use rebeca_core::{Denial, Limit, LimitReached, LinkId, LinkOptions, LinkState};

use super::Network;
use crate::transport::tls::Tls;
use crate::{AccessSettings, Error, Secret, Url};

const CROWDED: &str = "limits.links is reached, and it has not greeted yet";

#[derive(Default)]
pub(crate) struct Access {
    settings: AccessSettings,
    allow_unencrypted_token: bool,
    /// Links that were accepted, from the oldest that may not have greeted.
    accepted: VecDeque<LinkId>,
    /// What a neighbor has last denied this node, and the last of those that dropped a notification.
    pub(crate) denial: Option<Denial>,
    pub(crate) loss: Option<Denial>,
}

impl Network {
    /// Changes nothing if a listener would be left open to all.
    pub(crate) fn set_access(&mut self, wanted: &AccessSettings) -> Result<(), Error> {
        let before = self.access.settings.clone();
        if wanted.is_empty() && !before.is_empty() {
            return Err(Error::WrongMoment("doing away with every role takes a restart"));
        }
        let changed = self.access.settings.change(wanted, self.broker.get_mut());
        changed.map_err(Error::Access).and_then(|()| self.check_listeners()).inspect_err(|_| {
            let _ = self.access.settings.change(&before, self.broker.get_mut());
        })
    }

    pub(crate) fn set_token(
        &mut self,
        token: Option<&Secret>,
        is_allowed: bool,
    ) -> Result<(), Error> {
        self.check_dials_for(token, is_allowed)?;
        self.access.allow_unencrypted_token = is_allowed;
        self.broker.set_token(token.map_or(&[], Secret::expose));
        Ok(())
    }

    /// Changes all or none. Whether a listener would be open to all depends on the first two together.
    pub(crate) fn set_credentials(
        &mut self,
        tls: Tls,
        access: &AccessSettings,
        token: Option<&Secret>,
    ) -> Result<(), Error> {
        self.check_dials_for(token, self.access.allow_unencrypted_token)?;
        self.set_tls_if(tls, |network| network.set_access(access))?;
        self.broker.set_token(token.map_or(&[], Secret::expose));
        Ok(())
    }

    fn check_dials_for(&self, token: Option<&Secret>, is_allowed: bool) -> Result<(), Error> {
        match token.is_some() && !is_allowed {
            true => self.dials.iter().flat_map(|dial| dial.urls()).try_for_each(check_private),
            false => Ok(()),
        }
    }

    /// Fails if others could read the token on its way to a URL.
    pub(crate) fn check_token(&self, url: &Url) -> Result<(), Error> {
        let is_safe = self.broker.token().is_empty() || self.access.allow_unencrypted_token;
        if is_safe { Ok(()) } else { check_private(url) }
    }

    /// Where identities are demanded, those who give none must not keep out those who would. So the
    /// oldest link that has not greeted makes room for a new one.
    pub(super) fn open_link_making_room(
        &mut self,
        options: LinkOptions,
    ) -> Result<LinkId, LimitReached> {
        let broker = self.broker.get();
        let is_silent =
            |&link: &LinkId| broker.link_info(link).is_ok_and(|it| it.state == LinkState::Greeting);
        while self.access.accepted.front().is_some_and(|link| !is_silent(link)) {
            self.access.accepted.pop_front();
        }
        let oldest = self.access.accepted.front().and_then(|&link| self.key_of(link));
        match (self.broker.get_mut().open_link(options), oldest) {
            (Err(LimitReached(Limit::Links)), Some(key)) => {
                self.end(key, CROWDED);
                self.broker.get_mut().open_link(options)
            }
            (opened, _) => opened,
        }
    }

    pub(super) fn note_accepted(&mut self, link: LinkId) {
        if self.broker.get().requires_authentication() {
            self.access.accepted.push_back(link);
        }
    }
}

fn check_private(url: &Url) -> Result<(), Error> {
    match url.is_open_to_view() {
        true => Err(Error::Credentials(format!(
            "will not send the token to {url}, since others could read it on the way: use tls://, or \
             else set allow_unencrypted_token (--allow-unencrypted-token, REBECA_TOKEN_ALLOW_UNENCRYPTED)"
        ))),
        false => Ok(()),
    }
}
