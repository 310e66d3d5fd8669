//! A session through a node's handle.

use rebeca_core::{PublishOptions, SessionOptions, SessionState};
use rebeca_host::Error;

use super::*;

#[test]
fn a_session_is_changed_recovered_acknowledged_and_removed_through_the_handle() {
    let directory = tempfile::tempdir().unwrap();
    let mut settings = Settings::new(Role::Transit);
    settings.store = Some(directory.path().join("store"));
    settings.ack_timeout = Duration::from_millis(50);
    let home = Node::start(&settings, Driver::Threads, ()).unwrap();
    let client = Recorded::client(&listen(&home), Driver::Caller).node;

    let (mut session, mut options) = (SessionOptions::default(), SubscribeOptions::default());
    (session.acknowledges_explicitly, options.own_queue) = (true, true);
    let id = client.open_session("jobs", Some(Filter::TRUE), &session, options).unwrap();
    client.wait_in_force(id, WAIT).unwrap();
    client.set_session_filter(id, Filter::parse("n = 2", &mut [0; 64]).unwrap()).unwrap();
    client.wait_in_force(id, WAIT).unwrap();
    let mut reliable = PublishOptions::default();
    reliable.is_reliable = true;
    for n in 1..=2 {
        client.publish_with([Attribute::new("n", n)], &[n as u8], &reliable, WAIT).unwrap();
    }
    client.flush(WAIT).unwrap();

    let take =
        || client.receive(id, WAIT, |it| it.receipt.filter(|_| it.notification.payload == [2]));
    let first = take().unwrap().unwrap();
    client.recover_session(id).unwrap();
    assert!(!client.acknowledge(id, &first).unwrap());
    let again = take().unwrap().unwrap();
    assert_eq!((first.redeliveries(), again.redeliveries()), (0, 1));
    assert!(client.acknowledge(id, &again).unwrap());
    client.wait_acknowledged(id, WAIT).unwrap();
    assert_eq!(home.with(|broker| broker.sessions().next().unwrap().waiting).unwrap(), 0);

    home.remove_session("jobs", WAIT).unwrap();
    assert!(matches!(take(), Err(Error::NotOpen(SessionState::Removed))));
    client.finish(WAIT).unwrap();
}
