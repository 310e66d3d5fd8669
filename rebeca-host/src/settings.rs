//! How a node is set up.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rebeca_core::{Broker, BrokerId, Config, Limits, Role, Strategy};
use rustix::process::{Resource, getrlimit};

use crate::{
    AccessSettings, MetricsUrl, OwnedComponent, RuleSettings, ScopeSettings, Secret, TlsSettings,
    Url, Vocabulary,
};

/// A node's settings. Start from [`Settings::new`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// For people. By default the program's name and process id.
    pub name: String,
    /// By default a new random one at every start.
    pub id: Option<BrokerId>,
    /// Whether it forwards between its links.
    pub role: Role,
    /// See [`Config::wants_demand`].
    pub wants_demand: bool,
    /// Where it listens from the start.
    pub listen: Vec<Url>,
    /// Where it connects to from the start, with one link for each.
    pub connect: Vec<Url>,
    /// Where it serves its metrics from the start.
    pub metrics: Option<MetricsUrl>,
    /// It may listen beyond loopback although it lets in those who prove no identity.
    pub allow_anonymous: bool,
    /// The files for `tls://` links.
    pub tls: TlsSettings,
    /// The pre-shared keys for URLs with `?psk`. It is read again when it has changed.
    pub psk_file: Option<PathBuf>,
    /// Its roles and identities, as [`load`](Self::load) has read them.
    pub access: AccessSettings,
    /// What proves its own identity wherever it connects to.
    pub token: Option<Secret>,
    /// The token may leave this machine without encryption.
    pub allow_unencrypted_token: bool,
    /// See [`Config::timeout`].
    pub timeout: Duration,
    /// See [`Config::patience`]. With [`Duration::MAX`] a subscriber never misses a notification.
    pub patience: Duration,
    /// See [`Config::ack_timeout`].
    pub ack_timeout: Duration,
    /// See [`Config::routing`].
    pub routing: Strategy,
    /// See [`Config::advertising`].
    pub advertising: Option<Strategy>,
    /// See [`Config::refresh`]. With [`Duration::MAX`] tables are never compared.
    pub refresh: Duration,
    /// See [`Config::adaptive_tree`].
    pub adaptive_tree: bool,
    /// What its own program is to scopes, from before the first link. See [`Broker::set_component`].
    pub component: Option<OwnedComponent>,
    /// The scopes that a transit broker declares and imposes, as [`load`](Self::load) has read them.
    pub scopes: ScopeSettings,
    /// Its rules, as [`load`](Self::load) has read them. Each adds one to `limits.queues`.
    pub rules: Vec<RuleSettings>,
    /// The concepts of its own program, and the units that it uses.
    pub vocabulary: Vocabulary,
    /// The directory of its store, which is made if it is missing. Without one, a transit broker has
    /// a store in memory, so it takes part in sessions but is no home to any.
    pub store: Option<PathBuf>,
    /// The most that the store's values may take. By default the disk bounds them, or in memory 64 MiB.
    pub store_bytes: Option<u64>,
    /// See [`Config::transaction_timeout`].
    pub transaction_timeout: Duration,
    /// See [`Config::vote_session`].
    pub vote_session: String,
    /// Its tables and buffers.
    pub limits: Limits,
}

impl Settings {
    /// The least that `store_bytes` should be.
    pub const MIN_STORE_BYTES: u64 = 64 << 10;

    /// The defaults for a node of this role.
    pub fn new(role: Role) -> Self {
        let limits = if role == Role::Leaf { Limits::CLIENT } else { server_limits() };
        let defaults = Config::new(BrokerId(0), role, limits);
        let command = std::env::args_os().next().unwrap_or_default();
        let program = Path::new(&command).file_name().unwrap_or_default().display();
        Self {
            name: format!("{program:.32}-{}", std::process::id()),
            id: None,
            role,
            wants_demand: defaults.wants_demand,
            listen: Vec::new(),
            connect: Vec::new(),
            metrics: None,
            allow_anonymous: false,
            tls: TlsSettings::default(),
            psk_file: None,
            access: AccessSettings::default(),
            token: None,
            allow_unencrypted_token: false,
            timeout: defaults.timeout.into(),
            patience: defaults.patience.into(),
            ack_timeout: defaults.ack_timeout.into(),
            routing: defaults.routing,
            advertising: defaults.advertising,
            refresh: defaults.refresh.into(),
            adaptive_tree: defaults.adaptive_tree,
            component: None,
            scopes: ScopeSettings::default(),
            rules: Vec::new(),
            vocabulary: Vocabulary::default(),
            store: None,
            store_bytes: None,
            transaction_timeout: defaults.transaction_timeout.into(),
            vote_session: String::new(),
            limits,
        }
    }

    /// The core's configuration for one run.
    pub(crate) fn config(&self) -> Result<Config<'_>, getrandom::Error> {
        let id = self.id.map_or_else(|| getrandom::u64().map(BrokerId), Ok)?;
        let mut config = Config::new(id, self.role, self.limits);
        config.incarnation = getrandom::u32()?.max(1);
        config.limits.queues = config.limits.queues.saturating_add(self.rules.len() as u32);
        config.name = &self.name;
        config.wants_demand = self.wants_demand;
        config.timeout = self.timeout.into();
        config.patience = self.patience.into();
        config.ack_timeout = self.ack_timeout.into();
        (config.routing, config.advertising) = (self.routing, self.advertising);
        config.refresh = self.refresh.into();
        config.adaptive_tree = self.adaptive_tree;
        config.transaction_timeout = self.transaction_timeout.into();
        config.vote_session = &self.vote_session;
        config.seed = getrandom::u64()?;
        Ok(config)
    }
}

/// The defaults, halved until they leave the program half of the address space that it may have.
fn server_limits() -> Limits {
    let room = getrlimit(Resource::As).current.map_or(u64::MAX, |bytes| bytes / 2);
    let mut limits = Limits::SERVER;
    while limits.links > Limits::CLIENT.links
        && Broker::bytes_needed(&limits).is_ok_and(|bytes| bytes as u64 > room)
    {
        let Limits { links, entries, relays, postings, filter_bytes, .. } = &mut limits;
        [links, entries, relays, postings, filter_bytes].into_iter().for_each(|limit| *limit /= 2);
        (limits.keys, limits.concept_bytes) = (limits.keys / 2, limits.concept_bytes / 2);
    }
    limits
}
