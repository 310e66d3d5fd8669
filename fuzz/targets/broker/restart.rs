//! Starts the hub and its neighbor again on their stores, in which a few values may have changed.

use std::ops::ControlFlow;

use rebeca_core::{Config, Duration, Instant, Role, Store, StoreKey};
use rebeca_fuzz::{Arena, Choices, Durable, Node, Program};

/// True if it has changed anything.
fn damage(store: &mut Durable, choices: &mut Choices<'_>) -> bool {
    let mut values = Vec::new();
    store.scan(StoreKey::ALL, &mut |key, value| {
        values.push((key, value.to_vec()));
        ControlFlow::Continue(())
    });
    let count = choices.below(3).min(values.len());
    for _ in 0..count {
        let (key, mut value) = values.swap_remove(choices.below(values.len()));
        choices.mutate(&mut value);
        store.put(key, &[&value]);
    }
    store.commit();
    count > 0
}

/// A store is taken unless it is damaged. The two then work on for a while.
pub fn restart(stores: &mut [Durable; 2], neighbor: &Config<'_>, choices: &mut Choices<'_>) {
    let mut memory = Arena::memory();
    let mut arena = Arena(&mut memory);
    let [mut hub, mut other] =
        [&Node::config(crate::HUB, Role::Transit), neighbor].map(|it| Node::new(&mut arena, it));
    for (node, store) in [&mut hub, &mut other].into_iter().zip(stores) {
        let is_damaged = damage(store, choices);
        assert!(node.broker.set_store(store).is_ok() || is_damaged);
    }
    let (links, mut program) = (hub.link(&mut other), Program::default());
    for step in 0..12 {
        let now = Instant::ZERO + Duration::from_millis(500 * step);
        for _ in 0..16 {
            if !(hub.exchange(&mut other, links) | hub.turn(now) | other.turn(now)) {
                break;
            }
        }
        program.act(&mut other, choices);
    }
    hub.inspect();
}
