//! A plugin in a node that is running.

use rebeca_core::{
    Attribute, Duration, Engine, LinkId, Notification, Plugin, PluginContext, Sink, Verdict,
};
use rebeca_host::Driver;

use crate::{Recorded, publish, subscribe};

/// Puts payloads in capitals, and a moment later sends a notification of its own after them.
#[derive(Default)]
struct Shouter {
    link: Option<LinkId>,
}

impl Engine for Shouter {}

impl Sink for Shouter {
    fn outgoing(
        &mut self,
        link: LinkId,
        it: &Notification<'_>,
        cx: &mut PluginContext<'_>,
    ) -> Verdict {
        cx.replace(it.attributes, &it.payload.to_ascii_uppercase()).unwrap();
        cx.wake_at(cx.now() + Duration::from_millis(5));
        self.link = Some(link);
        Verdict::Pass
    }
}

impl Plugin for Shouter {
    fn name(&self) -> &str {
        "shouter"
    }

    fn wake(&mut self, context: &mut PluginContext<'_>) {
        if let Some(link) = self.link.take() {
            context.insert(Some(link), [Attribute::new("n", 0)], b"over").unwrap();
        }
    }
}

#[test]
fn a_sink_changes_and_adds_traffic_for_as_long_as_it_is_plugged() {
    let (broker, url) = Recorded::broker();
    let [publisher, subscriber] = [(); 2].map(|()| Recorded::client(&url, Driver::Threads));
    subscribe(&subscriber.node, "n >= 0", false);
    broker.node.with(|it| it.plug(Box::leak(Box::<Shouter>::default()))).unwrap().unwrap();
    publish(&publisher.node, 1, b"hello");
    assert_eq!([subscriber.payload(), subscriber.payload()], [&b"HELLO"[..], b"over"]);

    assert!(broker.node.with(|it| it.unplug("shouter").is_some()).unwrap());
    publish(&publisher.node, 2, b"hello");
    assert_eq!(subscriber.payload(), b"hello");
}
