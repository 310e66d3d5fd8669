//! What a program does with a node.

use std::os::fd::RawFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rebeca_core::pattern::{Rule, RuleConfig};
use rebeca_core::{
    Attribute, Broker, Cookie, Delivery, Denial, Filter, Membership, NotificationId, PublishError,
    PublishOptions, QueueId, SessionState, Standing, SubscribeOptions, SubscriptionId,
};

use crate::dial::Dial;
use crate::guest::Thread;
use crate::listener::Listener;
use crate::shared::{Shared, State, deadline_after, time_left};
use crate::transport::tls::Tls;
use crate::{AccessSettings, Driver, Error, MetricsUrl, RuleSettings, Secret, TlsSettings, Url};

/// Names what one call of [`Handle::connect`] started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DialId(usize);

/// Uses a [`Node`](crate::Node) from any thread, and from its callbacks. Once the node is stopped,
/// every call fails.
///
/// A timeout of `None` waits for as long as it takes. With [`Driver::Caller`], a call that waits
/// does the node's I/O meanwhile, but runs no callback.
#[derive(Clone)]
pub struct Handle {
    pub(crate) shared: Arc<Shared>,
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

/// A refusal is an error.
fn is_active(broker: &Broker<'_>) -> Result<bool, Error> {
    match broker.membership() {
        Membership::Refused(refusal) => Err(Error::Refused(refusal.into())),
        membership => Ok(membership == Membership::Active),
    }
}

impl Handle {
    #[inline]
    pub(crate) fn change<T>(
        &self,
        change: impl FnOnce(&mut State) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut state = self.shared.lock()?;
        let result = change(&mut state);
        self.shared.announce(&mut state);
        result
    }

    /// Runs `call` on the broker, under the node's lock. Neither it nor a plugin may use the node.
    #[inline]
    pub fn with<T>(&self, call: impl for<'m> FnOnce(&mut Broker<'m>) -> T) -> Result<T, Error> {
        self.change(|state| Ok(call(state.network.broker.get_mut())))
    }

    /// Waits until `test`, which runs under the node's lock, finds something in the broker.
    pub fn wait_for<T>(
        &self,
        timeout: Option<Duration>,
        test: impl Fn(&Broker<'_>) -> Option<T>,
    ) -> Result<T, Error> {
        self.shared.wait(timeout, |state, _| Ok(test(state.network.broker.get())))
    }

    /// Accepts links at `url`. Gives it back with the port that was chosen, if it asked for port 0.
    /// On a serial port this is the same as [`connect`](Self::connect).
    pub fn listen(&self, url: &Url) -> Result<Url, Error> {
        if url.is_serial() {
            self.connect(std::slice::from_ref(url))?;
            return self.change(|state| {
                state.network.announce_listening(url);
                Ok(url.clone())
            });
        }
        let may_be_remote = self.change(|state| {
            let network = &state.network;
            network.gate.check(url, true, network.broker.keys())?;
            Ok(network.gate.may_be_remote(url, network.broker.get()))
        })?;
        let failed = || Error::io(format!("listen on {url}"));
        let listener = Listener::bind(url, may_be_remote).map_err(failed())?;
        let listener = listener.ok_or_else(|| Error::Exposed(url.to_string()))?;
        let bound = listener.url.clone();
        self.change(|state| state.network.add_listener(listener).map_err(failed()))?;
        Ok(bound)
    }

    /// Reads these files, and has later links use them. After an error the earlier ones stay in force.
    pub fn set_tls(&self, tls: &TlsSettings) -> Result<(), Error> {
        let tls = Tls::load(tls).map_err(Error::Credentials)?;
        self.change(|state| state.network.set_tls(tls))
    }

    /// The same for the file of pre-shared keys.
    pub fn set_psk_file(&self, path: &Path) -> Result<(), Error> {
        self.change(|state| state.network.broker.keys().load(path).map_err(Error::Credentials))
    }

    /// Gives it these roles and identities, in the place of those from its settings or the last such
    /// call. Links that a change concerns are ended. After an error the earlier ones stay in force.
    pub fn set_access(&self, access: &AccessSettings) -> Result<(), Error> {
        self.change(|state| state.network.set_access(access))
    }

    /// Has the links that it makes from now on prove its identity by a token, or by none.
    pub fn set_token(&self, token: Option<&Secret>, allow_unencrypted: bool) -> Result<(), Error> {
        let checked = token.cloned().map(Secret::into_token).transpose();
        checked.map_err(|error| Error::Credentials(error.to_string()))?;
        self.change(|state| state.network.set_token(token, allow_unencrypted))
    }

    /// Takes the files for TLS, the roles and the token of these settings: all of them, or after an error none.
    #[doc(hidden)]
    pub fn set_credentials(&self, settings: &crate::Settings) -> Result<(), Error> {
        let tls = Tls::load(&settings.tls).map_err(Error::Credentials)?;
        let (access, token) = (&settings.access, settings.token.as_ref());
        self.change(|state| state.network.set_credentials(tls, access, token))
    }

    /// What a neighbor has last denied this node.
    #[doc(hidden)]
    pub fn last_denial(&self) -> Result<Option<Denial>, Error> {
        Ok(self.shared.lock()?.network.access.denial)
    }

    /// Keeps one link to one of `urls` from now on: the first that answers, and the next one
    /// whenever it breaks.
    pub fn connect(&self, urls: &[Url]) -> Result<DialId, Error> {
        if urls.is_empty() {
            return Err(Error::NotConnected("an empty list of URLs".to_owned()));
        }
        self.change(|state| {
            let (gate, keys) = (&state.network.gate, state.network.broker.keys());
            urls.iter().try_for_each(|url| gate.check(url, false, keys))?;
            urls.iter().try_for_each(|url| state.network.check_token(url))?;
            state.network.broker.get_mut().expect_link();
            state.network.dials.push(Dial::new(urls));
            Ok(DialId(state.network.dials.len() - 1))
        })
    }

    /// Waits until a dial's link is up. It fails as soon as credentials are refused at every URL. The
    /// dialing goes on after any failure.
    pub fn wait_connected(&self, dial: DialId, timeout: Option<Duration>) -> Result<(), Error> {
        self.shared.wait(timeout, |state, is_last| {
            match state.network.dials.get(dial.0).ok_or(Error::UnknownId)? {
                dial if dial.is_up() => Ok(Some(())),
                dial if dial.is_distrusted() => Err(Error::Untrusted(dial.failures())),
                dial if is_last => Err(Error::NotConnected(dial.failures())),
                _ => Ok(None),
            }
        })
    }

    /// Waits until this node's program is active in its scopes, and fails as soon as it is refused
    /// one. A leaf that asks for none learns only with its link whether any are imposed on it.
    pub fn wait_active(&self, timeout: Option<Duration>) -> Result<(), Error> {
        self.shared
            .wait(timeout, |state, _| Ok(is_active(state.network.broker.get())?.then_some(())))
    }

    /// Publishes a notification. It waits while the network pushes back, a leaf has no link, or its
    /// scopes are being joined.
    #[inline]
    pub fn publish<'v>(
        &self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
        timeout: Option<Duration>,
    ) -> Result<NotificationId, Error> {
        self.publish_with(attributes, payload, &PublishOptions::default(), timeout)
    }

    /// As [`publish`](Self::publish), with options. A reliable notification needs no link, and waits
    /// for room in the outbox.
    #[inline]
    pub fn publish_with<'v>(
        &self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
        options: &PublishOptions,
        timeout: Option<Duration>,
    ) -> Result<NotificationId, Error> {
        let attributes = attributes.into_iter();
        self.publishing(options, timeout, |broker| {
            broker.publish_with(attributes.clone(), payload, options)
        })
    }

    /// Runs `attempt`, which publishes with `options`, under the node's lock, and again for as long as
    /// [`publish`](Self::publish) would wait. This serves for requests, replies and signs of life.
    #[inline]
    pub fn publishing<T>(
        &self,
        options: &PublishOptions,
        timeout: Option<Duration>,
        mut attempt: impl for<'m> FnMut(&mut Broker<'m>) -> Result<T, PublishError>,
    ) -> Result<T, Error> {
        self.shared.wait(timeout, |state, is_last| {
            let broker = state.network.broker.get_mut();
            let before = options.is_reliable.then(|| broker.counters().published);
            match attempt(broker) {
                Err(PublishError::Inactive) if !is_active(broker)? && !is_last => Ok(None),
                Err(PublishError::Full | PublishError::NoLink) if !is_last => Ok(None),
                result => {
                    let id = result.map_err(Error::Publish)?;
                    state.reliable += before.map_or(0, |it| broker.counters().published - it);
                    state.is_deferred = state.network.follow_publishing(options.qos.priority);
                    Ok(Some(id))
                }
            }
        })
    }

    /// Subscribes. Notifications go to the handler, or with a queue of their own to `receive`.
    pub fn subscribe(
        &self,
        filter: Filter<'_>,
        options: SubscribeOptions,
    ) -> Result<SubscriptionId, Error> {
        self.with(|broker| {
            Error::check_functions(broker, filter)?;
            Ok(broker.subscribe(filter, options)?)
        })?
    }

    /// Starts a rule, whose deliveries go to the handler, and gives its subscription.
    /// [`unsubscribe`](Self::unsubscribe) ends it.
    pub fn add_rule(&self, config: &RuleConfig<'_>) -> Result<SubscriptionId, Error> {
        self.add_rule_noting(config, |id| id)
    }

    /// The same, and `note` gets the subscription before the handler does.
    #[doc(hidden)]
    pub fn add_rule_noting<T>(
        &self,
        config: &RuleConfig<'_>,
        note: impl FnOnce(SubscriptionId) -> T,
    ) -> Result<T, Error> {
        self.change(|State { network, .. }| {
            network.rules.add(network.broker.get_mut(), config).map(note)
        })
    }

    /// Gives it these rules, in the place of those from its settings or the last such call. Those that
    /// are the same go on with what they hold. After an error, all that can run do, a changed one
    /// that cannot as it was before.
    pub fn set_rules(&self, rules: &[RuleSettings]) -> Result<(), Error> {
        self.change(|State { network, .. }| {
            self.shared.endings.fetch_add(1, SeqCst);
            network.rules.set(network.broker.get_mut(), rules)
        })
    }

    /// Starts those of them that call the function of this name. False if there is none.
    pub fn add_action(&self, name: &str, cookie: Cookie) -> Result<bool, Error> {
        self.change(|State { network, .. }| {
            network.rules.add_action(network.broker.get_mut(), name, cookie)
        })
    }

    /// Shows `read` the rule that has this subscription, under the node's lock.
    pub fn with_rule<T>(
        &self,
        id: SubscriptionId,
        read: impl FnOnce(&Rule<'_>) -> T,
    ) -> Result<T, Error> {
        self.shared.lock()?.network.rules.get(id).map(read).ok_or(Error::UnknownId)
    }

    /// Waits until a subscription is in force at every reachable transit broker. It fails as soon
    /// as this node's program is refused a scope. For a session it waits until that is open, and fails
    /// as soon as it has ended.
    pub fn wait_in_force(
        &self,
        id: SubscriptionId,
        timeout: Option<Duration>,
    ) -> Result<(), Error> {
        self.shared.wait(timeout, |state, is_last| {
            let broker = state.network.broker.get();
            let standing = broker.standing(id)?;
            is_active(broker)?;
            if let Ok(session) = broker.session_state(id) {
                return match session {
                    SessionState::Open | SessionState::Keeping => Ok(Some(())),
                    _ if is_last || session.is_final() => Err(Error::NotOpen(session)),
                    _ => Ok(None),
                };
            }
            match standing {
                Standing::InForce => Ok(Some(())),
                _ if is_last => Err(Error::NotInForce(state.network.laggards(id))),
                _ => Ok(None),
            }
        })
    }

    /// Ends a subscription. When this returns, the handler is not running for it and will not be
    /// again, unless this is called from the handler, which is then the last time.
    ///
    /// For a session it first waits up to 2 s until the acknowledgements are safe, and otherwise ends
    /// the subscription with [`Error::Unacknowledged`]. From the session's own callback, that happens
    /// once the callback has returned.
    pub fn unsubscribe(&self, id: SubscriptionId) -> Result<(), Error> {
        let shared = &*self.shared;
        let mut state = shared.lock()?;
        if state.network.broker.get().session_state(id).is_ok() {
            return self.leave_session(state, id);
        }
        let network = &mut state.network;
        network.rules.unsubscribe(network.broker.get_mut(), id)?;
        shared.endings.fetch_add(1, SeqCst);
        shared.announce(&mut state);
        while shared.calling.load(SeqCst) == id.to_bits()
            && state.calling_thread != Some(Thread::current())
        {
            state = shared.sleep(state, None)?;
        }
        Ok(())
    }

    /// Waits for a notification in a subscription's own queue, and shows it to `read`, under the
    /// node's lock. If that gives `None`, the notification stays in the queue. Otherwise a session's is
    /// acknowledged, unless that is done explicitly. It fails as soon as a session has ended.
    pub fn receive<T>(
        &self,
        id: SubscriptionId,
        timeout: Option<Duration>,
        mut read: impl FnMut(&Delivery<'_>) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        self.shared.wait(timeout, |state, _| {
            state.check_session(id)?;
            if state.network.rules.get(id).is_some() {
                return Err(Error::WrongMoment("the subscription is a rule's"));
            }
            let broker = state.network.broker.get_mut();
            let taken = broker.poll_delivery(QueueId::Own(id))?.map(|delivery| read(&delivery));
            if let Some(Some(_)) = taken {
                broker.complete_delivery(QueueId::Own(id))?;
            }
            Ok(taken)
        })
    }

    /// Has [`Handler::batch_ended`](crate::Handler::batch_ended) called at the time of the broker's
    /// clock that `when` gives, in the place of the last such time. That runs under the node's lock.
    #[doc(hidden)]
    pub fn set_alarm(
        &self,
        when: impl for<'m> FnOnce(&mut Broker<'m>) -> Option<rebeca_core::Instant>,
    ) -> Result<(), Error> {
        self.change(|state| {
            let network = &mut state.network;
            let due = when(network.broker.get_mut());
            let is_due = due.is_some_and(|it| it <= network.broker.get().now());
            network.notices.is_alarmed |= is_due;
            network.alarm = due.filter(|_| !is_due).and_then(|it| network.broker.on_host_clock(it));
            Ok(())
        })
    }

    /// This node's status, as a JSON object.
    pub fn status(&self) -> Result<String, Error> {
        Ok(self.shared.lock()?.network.status(usize::MAX))
    }

    /// This node's metrics, in the text format of Prometheus.
    pub fn metrics(&self) -> Result<String, Error> {
        Ok(self.shared.lock()?.network.metrics())
    }

    /// Serves them at `url` from now on. Gives it back with the port that was chosen, if it asked for 0.
    pub fn serve_metrics(&self, url: &MetricsUrl) -> Result<MetricsUrl, Error> {
        // A node that has stopped, or is a parent's, binds nothing.
        drop(self.shared.lock()?);
        let failed = || Error::io(format!("serve metrics on {url}"));
        let listener = Listener::bind(&url.socket, url.allow_anonymous).map_err(failed())?;
        let listener = listener.ok_or_else(|| Error::ExposedMetrics(url.to_string()))?;
        let bound = MetricsUrl { socket: listener.url.clone(), ..*url };
        self.change(|state| {
            state.network.serve_metrics(listener, bound.clone()).map_err(failed())
        })?;
        Ok(bound)
    }

    /// The bytes of the values in its store, if it has one, and their limit, if they have one.
    #[doc(hidden)]
    pub fn store_usage(&self) -> Result<Option<(u64, Option<u64>)>, Error> {
        Ok(self.shared.lock()?.network.store_usage())
    }

    /// The status of the neighbor at the end of a dial's link, as the JSON object that it sent.
    #[doc(hidden)]
    pub fn neighbor_status(
        &self,
        dial: DialId,
        timeout: Option<Duration>,
    ) -> Result<Vec<u8>, Error> {
        let mut asked = None;
        let answer = self.shared.wait(timeout, |state, _| {
            // A link that starts over keeps its id, and forgets the question.
            let Some(link) = state.network.link_of(dial.0) else {
                asked = None;
                return Ok(None);
            };
            if state.network.access.denial.take_if(|it| *it == Denial::Status).is_some() {
                return Err(Error::Denied(Denial::Status));
            }
            let broker = state.network.broker.get_mut();
            if asked.replace(link) != Some(link) {
                broker.ask_status(link)?;
            }
            Ok(broker.take_status(link, <[u8]>::to_vec)?)
        });
        // An answer that comes late must not block the link.
        if let Some(link) = asked {
            let _ = self.with(|broker| broker.cancel_status(link))?;
        }
        answer
    }

    /// Whether this thread is running one of the node's callbacks.
    pub fn is_in_callback(&self) -> bool {
        self.shared.lock_anyway().is_ok_and(|state| state.calling_thread == Some(Thread::current()))
    }

    fn check_driven_by_caller(&self) -> Result<(), Error> {
        match self.shared.driver {
            Driver::Caller => Ok(()),
            Driver::Threads => Err(Error::WrongMoment("this broker runs on threads of its own")),
        }
    }

    /// With [`Driver::Caller`]: a descriptor that is readable when [`process`](Self::process) has
    /// work. It stays the node's.
    pub fn descriptor(&self) -> Result<RawFd, Error> {
        self.check_driven_by_caller()?;
        self.shared.lock().map(|_| self.shared.descriptor)
    }

    /// With [`Driver::Caller`]: how long `process` can wait if the descriptor stays quiet.
    pub fn timeout(&self) -> Result<Option<Duration>, Error> {
        self.check_driven_by_caller()?;
        Ok(self.shared.lock()?.network.deadline().map(time_left))
    }

    /// Makes a [`process`](Self::process) that waits in another thread return, or else the next one.
    pub fn wake(&self) {
        if self.shared.process.is_current() {
            let _ = self.shared.waker.wake();
        }
    }

    /// With [`Driver::Caller`]: waits for work for at most `timeout`, or until a signal, then does
    /// some I/O and runs a batch of callbacks.
    pub fn process(&self, timeout: Option<Duration>) -> Result<(), Error> {
        self.check_driven_by_caller()?;
        let state = self.shared.lock()?;
        if state.calling_thread == Some(Thread::current()) {
            return Err(Error::WrongMoment("a callback cannot run callbacks"));
        }
        let is_due = state.has_callbacks_due() && state.calling_thread.is_none();
        let state = self
            .shared
            .drive(state, deadline_after(if is_due { Some(Duration::ZERO) } else { timeout }))?;
        if state.is_stopped {
            return Err(Error::Stopped);
        }
        if state.has_callbacks_due() {
            self.dispatch(state);
        }
        Ok(())
    }
}
