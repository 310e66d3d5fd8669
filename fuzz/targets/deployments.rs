//! A deployment's file, and the lists of names in a class. A mistake is refused with its place. What is
//! taken starts and stops, destroys what it has created, and leaves the broker as it was.

#![no_main]

use rebeca_core::component::*;
use rebeca_core::{Broker, Cookie, Duration, Instant, Limit, Role};
use rebeca_fuzz::{Arena, Node};
use rebeca_toml::{ConfigError, DeploymentFile};

const FIELDS: [Field<'_>; 3] = [
    Field { name: "n", kind: FieldKind::Unsigned, offset: 0, length: 1 },
    Field { name: "temp", kind: FieldKind::Real, offset: 4, length: 4 },
    Field { name: "room", kind: FieldKind::Text, offset: 8, length: 16 },
];

/// Attributes, parameters, the ports of a handler, and subscopes.
const LISTS: [&str; 4] = ["temp, where = room", "temp", "reading", "corner"];

struct Program<'b, 'm> {
    broker: &'b mut Broker<'m>,
    /// Components that were created, and not destroyed.
    living: usize,
}

impl Runtime for Program<'_, '_> {
    fn with_broker(&mut self, body: &mut dyn FnMut(&mut Broker<'_>)) {
        body(self.broker);
    }

    fn call(&mut self, _: Cookie, occasion: &Occasion<'_>, _: &mut Abort) {
        self.living += usize::from(occasion.trigger == Trigger::Create);
        self.living -= usize::from(occasion.trigger == Trigger::Destroy);
    }

    fn report(&mut self, problem: &Problem<'_>) {
        assert!(!problem.to_string().is_empty());
    }
}

fn check_pairs(list: &str) {
    let items = list.split(',').map(str::trim_ascii).filter(|item| !item.is_empty());
    let sides = items.map(|item| item.split_once('=').unwrap_or((item, item)));
    assert!(pairs(list).eq(sides.map(|it| (it.0.trim_ascii(), it.1.trim_ascii()))));
}

fn deploy(file: &[u8], [attributes, parameters, handled, subscopes]: [&str; 4]) {
    let filter = Expression { text: "temp >= %0", field: "room" };
    let ports = [
        Port { name: "reading", kind: PortKind::In, attributes, filter, parameters },
        Port { name: "alarm", kind: PortKind::OutAlways, attributes, filter, parameters },
    ];
    let handlers =
        [Trigger::Create, Trigger::Destroy, Trigger::Timer, Trigger::Port].map(|trigger| Handler {
            trigger,
            ports: if trigger == Trigger::Port { handled } else { "" },
            is_on_change: false,
            priority: 0,
            period: Duration::ZERO,
            period_field: if trigger == Trigger::Timer { "n" } else { "" },
            callee: Cookie::default(),
        });
    let filters = [filter; 3];
    let corner =
        ClassScope { name: "corner", filters, parameters, attributes, ..Default::default() };
    let hall = ClassScope { name: "hall", subscopes, ..corner };
    let guard = Class {
        name: "guard",
        size: 24,
        fields: &FIELDS,
        ports: &ports,
        handlers: &handlers,
        scope: None,
    };
    let classes = [
        guard,
        Class { name: "hall", scope: Some(&hall), ..guard },
        Class { name: "corner", scope: Some(&corner), ..guard },
    ];

    let (path, mut memory) = (tempfile::NamedTempFile::new().unwrap(), Arena::memory());
    std::fs::write(&path, file).unwrap();
    let check_place = |error: ConfigError| {
        let error = error.to_string();
        let place = error.split_once(path.path().to_str().unwrap()).expect("the file's name").1;
        let line = place.split(':').nth(1).and_then(|it| it.parse().ok()).unwrap_or(1);
        assert!((1..=file.split(|&byte| byte == b'\n').count()).contains(&line), "{error}");
    };
    let (for_container, for_broker) = memory.split_at_mut(3 << 20);
    let mut space = Space::new(for_container);
    let node = if file.len().is_multiple_of(4) { "here" } else { "" };
    let mut deployment =
        Deployment { classes: &classes, node, max_rounds: 4, max_created: 4, ..Default::default() };
    let source = match DeploymentFile::read(path.path(), &mut space, &mut deployment) {
        Ok(source) => source,
        Err(error) => return check_place(error),
    };
    let refuse = |problem: Problem<'_>| check_place(source.locate(&problem, problem.to_string()));

    let role = if file.len().is_multiple_of(3) { Role::Leaf } else { Role::Transit };
    let mut node = Node::new(&mut Arena(for_broker), &Node::config(1, role));
    let mut container = match Container::new(space, &deployment, &node.broker) {
        Ok(container) => container,
        Err(problem) => return refuse(problem),
    };
    let program = &mut Program { broker: &mut node.broker, living: 0 };
    match container.start(program) {
        Ok(()) => (0..3).for_each(|turn| {
            program.broker.set_time(Instant::ZERO + Duration::from_millis(200 * turn));
            container.turn(program, true);
        }),
        Err(problem) => refuse(problem),
    }
    container.stop(program, false).unwrap();
    assert_eq!(program.living, 0);
    assert_eq!((node.broker.links().count(), node.broker.own_scopes().count()), (0, 0));
    assert!(node.broker.usage().all(|it| it.limit != Limit::Subscriptions || it.used == 0));
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    // Behind the file, each zero byte starts a list that takes the place of the usual one.
    let mut parts = input.split(|&byte| byte == 0);
    let file = parts.next().unwrap_or_default();
    let lists =
        LISTS.map(|usual| parts.next().and_then(|it| str::from_utf8(it).ok()).unwrap_or(usual));
    lists.into_iter().for_each(check_pairs);
    deploy(file, lists);
});
