//! A transit broker with a store, scopes and roles, a well-behaved leaf, and a hostile neighbor.
//!
//! The neighbor is a real broker, which gets its frames deep into every feature, with a forger on its
//! link. Whatever it is, the hub comes to rest, and serves a newcomer once it has gone. Unless it is a
//! member broker, the leaf keeps its service throughout, and the neighbor's role holds. At the end
//! both may start again on their stores.

#![no_main]

mod forger;
mod restart;

use forger::Forger;
use rebeca_core::*;
use rebeca_fuzz::vocabulary::{Code, strategy};
use rebeca_fuzz::{Arena, Choices, Durable, Node, Program, contains, with, with_roster};
use rebeca_store::MemoryStore;

const HUB: u64 = 1;
const TOKEN: &[u8] = b"the token of the client";
/// What the client may publish, and what it may receive.
const ALLOWED: &str = "a IS NULL OR a <> 5";

#[derive(Clone, Copy, PartialEq)]
enum Trust {
    /// The hub has no roles.
    Member,
    Client,
    /// No token is valid.
    Stranger,
}

struct Site<'m> {
    trust: Trust,
    now: Instant,
    hub: Node<'m>,
    leaf: Node<'m>,
    hostile: Node<'m>,
    /// The hub's end first.
    to_leaf: [LinkId; 2],
    to_hostile: Option<[LinkId; 2]>,
    forger: Forger<'m>,
    is_deaf: bool,
    /// All that the hub has sent to the hostile neighbor.
    overheard: Vec<u8>,
    /// In the leaf's subscription, and in the payload of what the client may not receive.
    secret: String,
    probes: usize,
}

impl Site<'_> {
    fn settle(&mut self) {
        for round in 1..2000 {
            // After a lie, such as a forged Close, two members may answer each other without end.
            if round % 500 == 0 && self.trust == Trust::Member && self.to_hostile.is_some() {
                self.dial(false);
            }
            let mut is_busy = self.hub.exchange(&mut self.leaf, self.to_leaf);
            if let Some([near, far]) = self.to_hostile {
                if let Some(bytes) = self.hostile.transmit(far) {
                    self.hub.broker.handle_receive(near, &self.forger.pass(&bytes)).unwrap();
                    is_busy = true;
                }
                if !self.is_deaf
                    && let Some(bytes) = self.hub.transmit(near)
                {
                    self.hostile.broker.handle_receive(far, &bytes).unwrap();
                    self.overheard.extend(bytes);
                    is_busy = true;
                }
            }
            for node in [&mut self.hub, &mut self.leaf, &mut self.hostile] {
                is_busy |= node.turn(self.now) | node.is_due(self.now);
            }
            if !is_busy {
                return;
            }
        }
        let due = [&mut self.hub, &mut self.leaf, &mut self.hostile].map(|it| it.is_due(self.now));
        let last = &self.overheard[self.overheard.len().saturating_sub(64)..];
        panic!("the brokers do not come to rest: due {due:?}, last sent {last:02x?}");
    }

    fn wait(&mut self, millis: u32) {
        // Short enough for heartbeats.
        for start in (0..millis).step_by(2000) {
            self.now = self.now + Duration::from_millis((millis - start).min(2000));
            self.settle();
        }
    }

    fn hang_up(&mut self) {
        if let Some([near, far]) = self.to_hostile.take() {
            self.hub.broker.close_link(near).unwrap();
            self.hostile.broker.close_link(far).unwrap();
        }
    }

    fn dial(&mut self, slow: bool) {
        self.hang_up();
        let options = with(LinkOptions::default(), |it| it.is_slow = slow);
        let [near, far] =
            [&mut self.hub, &mut self.hostile].map(|it| it.broker.open_link(options).unwrap());
        if self.trust != Trust::Member {
            self.hostile.broker.set_link_token(far, TOKEN).unwrap();
        }
        (self.to_hostile, self.is_deaf) = (Some([near, far]), false);
        self.forger.restart();
    }

    /// The hub publishes what only the leaf may have.
    fn probe(&mut self, is_reliable: bool) {
        let options = with(PublishOptions::default(), |it| it.is_reliable = is_reliable);
        let attributes = [Attribute::new("a", 5)];
        for _ in 0..4 {
            match self.hub.broker.publish_with(attributes, self.secret.as_bytes(), &options) {
                Ok(_) => return self.probes += 1,
                Err(_) => self.wait(2000),
            }
        }
        panic!("the hub is held back: {:?}", self.hub.broker.custody());
    }

    fn check_role(&self) {
        assert_eq!(self.leaf.state(self.to_leaf[1]), LinkState::Up);
        let (probes, others): (Vec<_>, Vec<_>) =
            self.leaf.inbox.iter().partition(|it| it.origin == BrokerId(HUB));
        assert_eq!(probes.len(), self.probes, "the leaf has lost its service");
        assert!(others.iter().all(|it| it.obeys_rule), "the client has published past its role");
        assert!(!contains(&self.overheard, self.secret.as_bytes()), "a secret has leaked");
        if self.trust == Trust::Stranger {
            assert!(others.is_empty() && !contains(&self.overheard, b"RBCA"));
        }
    }
}

fn set_roles(hub: &mut Broker<'_>, trust: Trust, allowed: Filter<'_>, choices: &mut Choices<'_>) {
    let mut client = Rights::new("client");
    (client.publish, client.receive) = (allowed, allowed);
    (client.join, client.create) = (&["open*", "own*"], &["own", "own/inner"]);
    (client.sessions, client.may_vote) = (&["own/*", "votes-*"], choices.flag());
    let quotas = &mut client.quotas;
    (quotas.sessions, quotas.session_bytes) = (2, 1024);
    if choices.flag() {
        (quotas.subscriptions, quotas.queued_bytes, quotas.notification_bytes) = (3, 600, 200);
        (quotas.rate, quotas.byte_rate, quotas.request_rate) = (2, 500, 2);
    }
    let leaf = with(Rights::new("leaf"), |it| it.receive = Filter::TRUE);
    for rights in [client, leaf] {
        let mut identity = Identity::new(rights.name, rights.name);
        if rights.name == "client" && trust == Trust::Client {
            identity.token = TOKEN;
        }
        hub.set_role(&rights).unwrap();
        hub.set_identity(&identity).unwrap();
    }
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    let choices = &mut Choices(input);
    let (unknown, allowed) = (choices.secret(), Code::of(ALLOWED).unwrap());
    let for_restart = choices.rarely(4).then(|| choices.bytes(80).to_vec());
    let (mut memory, mut stores) =
        (Arena::memory(), [32 << 10; 2].map(MemoryStore::new).map(Durable));
    let (mut arena, [hub_store, hostile_store]) = (Arena(&mut memory), &mut stores);
    let trust = choices.pick(&[[Trust::Member, Trust::Client]; 4].concat());
    let trust = if choices.rarely(16) { Trust::Stranger } else { trust };
    let advertising = choices.rarely(4).then_some(Strategy::Covering);

    let mut config = Node::config(HUB, Role::Transit);
    (config.routing, config.advertising) = (strategy(choices), advertising);
    config.adaptive_tree = choices.rarely(8);
    let mut hub = Node::new(&mut arena, &config);
    hub.broker.set_store(hub_store).unwrap();
    _ = hub.broker.advertise(Filter::TRUE);
    if choices.flag() {
        hub.broker.set_wall_time(1 << 50);
    }
    for path in ["open", "open/inner", "closed"] {
        hub.broker.declare_scope(&ScopeDefinition::new(path)).unwrap();
    }
    if choices.rarely(4) {
        hub.broker.open_scope(&with_roster("open/club")).unwrap();
    }
    if trust != Trust::Member {
        set_roles(&mut hub.broker, trust, allowed.filter(), choices);
    }

    let is_transit = choices.rarely(if trust == Trust::Member { 2 } else { 16 });
    let role = if is_transit { Role::Transit } else { Role::Leaf };
    config = with(Node::config(choices.pick(&[3, 3, 0, u64::MAX]), role), |it| {
        (it.routing, it.advertising) = (strategy(choices), advertising);
        (it.wants_demand, it.adaptive_tree) = (choices.flag(), config.adaptive_tree);
    });
    let mut hostile = Node::new(&mut arena, &config);
    if choices.flag() {
        hostile.broker.set_wall_time(1 << 50);
    }
    match choices.flag() {
        true => hostile.broker.set_store(hostile_store).unwrap(),
        false if is_transit => hostile.broker.set_store(&mut hostile_store.0).unwrap(),
        false => {}
    }

    let secret = format!("{unknown:016x}");
    let everything = Code::of(&format!("b IS NULL OR b IS NOT NULL OR c = '{secret}'")).unwrap();
    let mut leaf = Node::new(&mut arena, &Node::config(2, Role::Leaf));
    leaf.rule = allowed.filter();
    leaf.broker.subscribe(everything.filter(), SubscribeOptions::default()).unwrap();
    let to_leaf = hub.link(&mut leaf);
    hub.broker.identify_link(to_leaf[0], "leaf").unwrap();

    let mut site = Site {
        trust,
        now: Instant::ZERO,
        hub,
        leaf,
        hostile,
        to_leaf,
        to_hostile: None,
        forger: Forger::default(),
        is_deaf: false,
        overheard: Vec::new(),
        secret,
        probes: 0,
    };
    site.settle();
    site.dial(choices.rarely(4));
    let mut programs: [Program; 3] = Default::default();
    while !choices.is_over() {
        match choices.below(32) {
            0..3 if trust == Trust::Member => programs[0].act(&mut site.hub, choices),
            3..5 if trust == Trust::Member => programs[1].act(&mut site.leaf, choices),
            0..3 => site.probe(choices.flag()),
            26 => site.hub.serve_rosters(choices),
            3..16 => programs[2].act(&mut site.hostile, choices),
            16..20 => site.forger.plan(choices),
            20..24 => {
                let (bytes, [near, _]) = (site.forger.invent(choices), site.to_hostile.unwrap());
                for piece in bytes.chunks(choices.pick(&[1024, 1024, 1, 7])) {
                    site.hub.broker.handle_receive(near, piece).unwrap();
                }
            }
            24 => site.wait(choices.pick(&[1, 20, 300, 2000, 6000, 32_000])),
            25 if choices.flag() => site.is_deaf ^= true,
            25 => site.dial(choices.rarely(4)),
            _ => {}
        }
        if !choices.rarely(4) {
            site.settle();
        }
        if matches!(site.hub.state(site.to_hostile.unwrap()[0]), LinkState::Broken(_)) {
            site.dial(false);
        }
    }
    site.wait(4000);
    site.hub.inspect();
    if trust != Trust::Member {
        site.probe(false);
        site.wait(4000);
        site.check_role();
    }

    site.hang_up();
    site.hub.broker.close_link(site.to_leaf[0]).unwrap();
    site.leaf = Node::new(&mut arena, &Node::config(unknown, Role::Leaf));
    site.leaf.broker.set_time(site.now);
    site.to_leaf = site.hub.link(&mut site.leaf);
    site.hub.broker.identify_link(site.to_leaf[0], "leaf").unwrap();
    site.wait(4000);
    assert_eq!(site.leaf.state(site.to_leaf[1]), LinkState::Up, "a newcomer is not served");
    let id = site.leaf.broker.subscribe(Filter::TRUE, SubscribeOptions::default()).unwrap();
    site.wait(4000);
    assert_eq!(site.leaf.broker.standing(id), Ok(Standing::InForce));
    if let Some(bytes) = for_restart {
        restart::restart(&mut stores, &config, &mut Choices(&bytes));
    }
});
