//! Listening, dialing, and what strangers send.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use rebeca_core::{Attribute, PublishError, Role};
use rebeca_host::{Driver, Error, Handle, Settings, Url};

use crate::{LONG, Recorded, WAIT, listen, publish, subscribe};

fn stranger(url: &Url) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    stream.set_read_timeout(Some(LONG)).unwrap();
    stream
}

/// The first frame that a new broker sends.
fn greeting() -> Vec<u8> {
    let (_broker, url) = Recorded::broker();
    let (mut stream, mut frame) = (stranger(&url), vec![0]);
    stream.read_exact(&mut frame).unwrap();
    stream.take(frame[0].into()).read_to_end(&mut frame).unwrap();
    frame
}

#[test]
fn garbage_and_frames_past_the_limit_close_only_their_own_link() {
    let (broker, url) = Recorded::broker();
    let subscriber = Recorded::client(&url, Driver::Threads);
    subscribe(&subscriber.node, "TRUE", false);
    for (bytes, cause) in [
        (b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".repeat(4), "Rebeca"),
        (vec![0xff; 200], "Rebeca"),
        ([greeting(), vec![0xff, 0xff, 0x7f]].concat(), "frame_bytes"),
        ([greeting(), vec![0; 200]].concat(), "malformed"),
    ] {
        let mut stream = stranger(&url);
        stream.write_all(&bytes).unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
        let notice = broker.notice("no link with tcp://127.0.0.1:");
        assert!(notice.contains(cause), "{notice}");
        publish(&broker.node, 0, cause.as_bytes());
        assert_eq!(subscriber.payload(), cause.as_bytes());
    }
}

#[test]
fn a_connection_that_never_greets_is_closed_after_the_timeout() {
    let mut settings = Settings::new(Role::Transit);
    settings.timeout = Duration::from_millis(200);
    let broker = Recorded::start(&settings, Driver::Threads);
    stranger(&listen(&broker.node)).read_to_end(&mut Vec::new()).unwrap();
    let notice = broker.notice("no link with");
    assert!(notice.contains("timeout"), "{notice}");
}

#[test]
fn a_dial_passes_over_a_listener_that_never_greets() {
    let (mute, (_broker, url)) = (TcpListener::bind("127.0.0.1:0").unwrap(), Recorded::broker());
    let client = Recorded::start(&Settings::new(Role::Leaf), Driver::Threads);
    let dial = client.node.connect(&[mute.local_addr().unwrap().into(), url]).unwrap();
    client.node.wait_connected(dial, Some(LONG / 2)).unwrap();
    assert!(client.notice("no link with").ends_with("no answer"));
}

#[test]
fn host_names_work_for_listening_and_dialing() {
    let broker = Recorded::start(&Settings::new(Role::Transit), Driver::Threads);
    let url = broker.node.listen(&"tcp://localhost:0".parse().unwrap()).unwrap();
    assert_eq!(url.to_string(), format!("tcp://localhost:{}", url.port().unwrap()));
    subscribe(&broker.node, "TRUE", false);
    for driver in [Driver::Threads, Driver::Caller] {
        let client = Recorded::client(&url, driver);
        publish(&client.node, 0, b"by name");
        client.node.flush(WAIT).unwrap();
        assert_eq!(broker.payload(), b"by name");
    }
}

#[test]
fn a_leaf_refuses_to_publish_without_its_broker_and_resumes_when_it_is_back() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::new(Role::Transit);
    settings.listen = vec![format!("unix://{}/s", folder.path().display()).parse().unwrap()];
    let broker = Recorded::start(&settings, Driver::Threads);
    let client = Recorded::client(&settings.listen[0], Driver::Threads);
    subscribe(&client.node, "n = 1", false);
    drop(broker);
    client.notice("link down");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let refused = client.node.publish([Attribute::new("n", 0)], b"", Some(Duration::ZERO));
    assert!(matches!(refused, Err(Error::Publish(PublishError::NoLink))), "{refused:?}");

    let broker = Recorded::start(&settings, Driver::Threads);
    broker.notice("link up");
    publish(&broker.node, 1, b"again");
    assert_eq!(client.payload(), b"again");
}

#[test]
fn a_flush_fails_once_for_what_a_broker_never_confirmed() {
    let broker = Recorded::start(&Settings::new(Role::Transit), Driver::Caller);
    let client = Recorded::start(&Settings::new(Role::Leaf), Driver::Threads);
    let dial = client.node.connect(&[listen(&broker.node)]).unwrap();
    while client.node.wait_connected(dial, Some(Duration::ZERO)).is_err() {
        broker.node.process(Some(Duration::from_millis(10))).unwrap();
    }
    publish(&client.node, 0, b"");
    assert!(matches!(client.node.flush(Some(Duration::from_millis(20))), Err(Error::TimedOut)));
    drop(broker);
    assert!(matches!(client.node.flush(WAIT), Err(Error::Unconfirmed)));
    client.node.flush(WAIT).unwrap();
}

#[test]
fn large_payloads_from_several_threads_arrive_whole_and_in_order() {
    let (_broker, url) = Recorded::broker();
    let [publisher, subscriber] = [(); 2].map(|()| Recorded::client(&url, Driver::Threads));
    subscribe(&subscriber.node, "TRUE", false);
    let payload = |thread: u8, n: u8| [thread, n].repeat(1 << 19);
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let node = Handle::clone(&publisher.node);
            scope.spawn(move || (0..10).for_each(|n| publish(&node, 0, &payload(thread, n))));
        }
        let mut next = [0; 3];
        for _ in 0..30 {
            let received = subscriber.payload();
            let thread = received[0];
            assert!(received == payload(thread, next[usize::from(thread)]));
            next[usize::from(thread)] += 1;
        }
    });
}
