//! What a program does with transactions.

use crate::broker::{Broker, PublishError};
use crate::delivery::SubscriptionId;
use crate::limits::Limit;
use crate::memory::Bytes;
use crate::notification::{Attribute, AttributeError, Attributes};
use crate::session::Receipt;
use crate::time::Duration;
use crate::transaction::{Error, Info, Log, Party, Production, TransactionId};
use crate::wire::{Role, STAMP_BYTES, max_record};

impl<'m> Broker<'m> {
    fn without_party(&self) -> Error {
        let is_fit = self.role == Role::Leaf && self.limits.outbox_bytes > 0;
        if is_fit { Error::Limit(Limit::Transactions) } else { Error::Unfit }
    }

    /// Makes a change, and takes the steps that follow from it.
    fn transact<T>(
        &mut self,
        change: impl FnOnce(&mut Party<'m>, &mut Log<'_, 'm>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let lack = self.without_party();
        let (party, mut log) = self.party().ok_or(lack)?;
        let result = change(party, &mut log)?;
        self.transactions.is_busy = true;
        self.work_transactions();
        Ok(result)
    }

    /// Starts a transaction. It rolls back unless it is prepared or decided within `timeout`, which by
    /// default is [`Config::transaction_timeout`](crate::Config::transaction_timeout).
    ///
    /// It needs a leaf. With a durable store, other than one in flash, it is atomic across crashes.
    pub fn begin(&mut self, timeout: Option<Duration>) -> Result<TransactionId, Error> {
        let usual = self.transactions.state.as_ref().map(|it| it.timeout);
        let deadline = self.now + timeout.or(usual).unwrap_or(Duration::ZERO);
        self.transact(|party, log| party.begin(deadline, log))
    }

    /// Publishes a reliable notification in an active transaction, which holds a copy until it has ended.
    pub fn publish_in<'v>(
        &mut self,
        id: TransactionId,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
        production: Production,
    ) -> Result<(), Error> {
        let (attributes, lack) = (attributes.into_iter(), self.without_party());
        let is_independent = production == Production::Independent;
        if is_independent && self.limits.sessions == 0 {
            return Err(Error::Limit(Limit::Sessions));
        }
        let stamp = if is_independent { STAMP_BYTES } else { 0 };
        let added = self.with_scratch(|broker, scratch| {
            let encoded = broker.encode_item(attributes, scratch);
            let attributes = encoded.map_err(|error| Error::Publish(error.into()))?;
            if !broker.can_publish(payload.len().saturating_add(attributes.size() + stamp)) {
                return Err(Error::Publish(PublishError::TooLarge));
            }
            if !broker.routing.advertising.allows(|| Some(attributes)) {
                return Err(Error::Publish(PublishError::NotAdvertised));
            }
            broker.transact(|party, _| party.add(id, (attributes, payload), production))
        });
        added.unwrap_or(Err(lack))
    }

    /// The units are those of now. When it is published they may be others, or after a crash unknown.
    fn encode_item<'v, 'b>(
        &mut self,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        buffer: &'b mut Bytes<'_>,
    ) -> Result<Attributes<'b>, AttributeError> {
        #[cfg(feature = "concepts")]
        if self.concepts.is_on() {
            return self
                .with_labels(attributes, |_, all| Attributes::encode_in(all.iter(), buffer));
        }
        Attributes::encode_in(attributes, buffer)
    }

    /// Whether so many bytes of a notification fit this broker, its outbox and its neighbors.
    fn can_publish(&self, content: usize) -> bool {
        let most = self.limits.notification_bytes as usize;
        let length = content.saturating_add(max_record(&self.limits) - most);
        content <= most
            && self.custodian.can_hold(length)
            && self.greeted.iter().all(|slot| length <= self.links[slot].peer.max_record)
    }

    /// Makes an active transaction the reaction to a notification of a coupled session, with that
    /// session's dependencies. Each notification of a session with a context needs one reaction, and
    /// a transaction may react to many.
    pub fn react(
        &mut self,
        id: TransactionId,
        session: SubscriptionId,
        receipt: &Receipt,
    ) -> Result<(), Error> {
        self.transact(|party, _| party.react(id, session, receipt.position))
    }

    /// Whether there is room to begin a reaction to a coupled session's next notification. Without it,
    /// polling passes over what has come, which the session then sends again.
    pub fn can_react(&self, session: SubscriptionId) -> bool {
        self.transactions.state.as_ref().is_some_and(|it| {
            it.party.usage().0 < self.limits.transactions && it.party.shortage(session).is_none()
        })
    }

    /// Has the trigger of a notification roll back. Its session needs a backward dependency.
    pub fn mark_rollback(
        &mut self,
        session: SubscriptionId,
        receipt: &Receipt,
    ) -> Result<(), Error> {
        self.transact(|party, _| party.claims.mark_rollback(session, receipt.position))
    }

    /// Starts the first phase for an outside transaction manager, which names the transaction `xid`.
    /// Once that is [`Prepared`](crate::transaction::State::Prepared) it can commit whatever happens,
    /// and stays until it is told to, or to roll back. Calling this again changes nothing.
    pub fn prepare(&mut self, id: TransactionId, xid: &[u8]) -> Result<(), Error> {
        self.transact(|party, log| party.prepare(id, xid, log))
    }

    /// Has a transaction commit as soon as it can. Unless it is prepared, it may yet roll back.
    /// [`Event::Transaction`](crate::Event) says how it ends. Calling this again changes nothing.
    pub fn commit(&mut self, id: TransactionId) -> Result<(), Error> {
        self.transact(|party, log| party.commit(id, log))
    }

    /// Rolls a transaction back. What it was to consume atomically is delivered again.
    pub fn roll_back(&mut self, id: TransactionId) -> Result<(), Error> {
        self.transact(|party, log| party.roll_back(id, log))
    }

    /// Takes the triggers that a transaction in doubt waits for as committed or aborted, for every
    /// reaction here. It is for when their producer is lost for good. A wrong guess breaks atomicity.
    pub fn resolve_transaction(
        &mut self,
        id: TransactionId,
        has_committed: bool,
    ) -> Result<(), Error> {
        self.transact(|party, _| party.resolve(id, has_committed))
    }

    /// A transaction as it stands. The last `limits.transactions` that have ended are still known.
    pub fn transaction_info(&self, id: TransactionId) -> Result<Info<'_>, Error> {
        self.transactions.state.as_ref().ok_or(Error::UnknownId)?.party.info(id)
    }

    /// Those behind an id that have not ended, in order. Right after a start they are the ones that
    /// earlier runs have left, which is what an outside manager needs to recover.
    pub fn transactions_after(&self, id: TransactionId) -> impl Iterator<Item = Info<'_>> {
        self.transactions.state.iter().flat_map(move |it| it.party.infos(id))
    }

    /// What has kept the last notification of a transaction from the outbox, if anything has.
    #[doc(hidden)]
    pub fn transaction_hindrance(&self) -> Option<PublishError> {
        self.transactions.state.as_ref()?.hindrance
    }

    /// How many of [`Counters::published`](crate::Counters) are copies and votes of transactions.
    #[doc(hidden)]
    pub fn published_for_transactions(&self) -> u64 {
        self.transactions.state.as_ref().map_or(0, |it| it.sent)
    }
}
