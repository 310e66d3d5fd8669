//! Request and reply.

use super::*;
use crate::node::sensor;

fn try_ask(
    node: &mut Node,
    x: i64,
    options: &PublishOptions,
) -> Result<SubscriptionId, RequestError> {
    node.broker.request(attributes(x), &[], options, SubscribeOptions::default(), millis(200))
}

/// Makes a broker's first request, which waits for the way back.
fn ask_first(net: &mut Net, client: NodeId, x: i64) -> SubscriptionId {
    net[client].events.clear();
    let refused = try_ask(&mut net[client], x, &PublishOptions::default());
    assert_eq!(refused, Err(RequestError::Publish(PublishError::Full)));
    net.run_until(|net| net[client].events.contains(&Event::Writable));
    try_ask(&mut net[client], x, &PublishOptions::default()).unwrap()
}

#[test]
fn each_reply_goes_to_its_own_request_and_to_nobody_else() {
    let (mut net, [client, _, b, server]) =
        Net::chain([leaf("client"), transit("a"), transit("b"), sensor("server")]);
    let other = net.attach(leaf("other"), b);
    let (served, all) = (net[server].subscribe("x < 10"), net[client].subscribe(""));
    net.settle();
    let asked = [
        (client, ask_first(&mut net, client, 1)),
        (other, ask_first(&mut net, other, 2)),
        (client, try_ask(&mut net[client], 3, &urgent()).unwrap()),
        (client, try_ask(&mut net[client], 4, &PublishOptions::default()).unwrap()),
    ];
    net.settle();
    for request in net[server].received(served).to_vec().iter().rev() {
        let options = &PublishOptions::default();
        net[server].broker.reply(request.id, attributes(request.x * 10), &[], options).unwrap();
    }
    net.run(1000);
    assert_eq!(asked.map(|(node, id)| net[node].got(id)), [[10], [20], [30], [40]]);
    assert_eq!(with(net[client].got(all), |got| got.sort()), [1, 2, 3, 4]);
    let is_noise = |event: &Event| matches!(event, Event::InForce(_) | Event::DeadlineMissed(..));
    assert!(!net[client].events.iter().any(is_noise));
}

#[test]
fn a_request_without_a_reply_times_out_and_is_not_served_afterwards() {
    let (mut net, [client, _, _, server]) = patient_chain();
    let served = net[server].subscribe("");
    net[server].read_at(Pace::STOPPED);
    let id = ask_first(&mut net, client, 1);
    let is_late = |event: &Event| matches!(event, Event::DeadlineMissed(late, _) if *late == id);
    assert_eq!(net.run_until(|net| net[client].events.iter().any(is_late)), 200);
    net[server].read_at(Pace::UNLIMITED);
    net.settle();
    assert_eq!(net[server].got(served), []);
}

#[test]
fn a_request_that_is_not_published_leaves_no_subscription() {
    let mut node = Node::new(&leaf("one"), 0, 0);
    let first = try_ask(&mut node, 1, &PublishOptions::default()).unwrap();
    node.unsubscribe(first);
    let (before, options) = (node.tables_in_use(), &PublishOptions::default());
    let large = node.broker.request(attributes(1), &[0; 4096], options, Default::default(), None);
    assert_eq!(
        (large, node.tables_in_use()),
        (Err(RequestError::Publish(PublishError::TooLarge)), before)
    );
}
