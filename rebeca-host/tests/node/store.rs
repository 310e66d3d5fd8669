//! A node's store.

use rebeca_core::{Attribute, PublishOptions, Role};
use rebeca_host::{Driver, Error, Handle, Node, Settings};
use rebeca_store::ErrorKind;

#[test]
fn stopping_commits_a_leafs_outbox_and_frees_the_directory() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::new(Role::Leaf);
    settings.store = Some(folder.path().join("new/store"));
    let start = || Node::start(&settings, Driver::Threads, ());
    let mut options = PublishOptions::default();
    options.is_reliable = true;

    let node = start().unwrap();
    assert!(matches!(start(), Err(Error::Store(error)) if *error.kind() == ErrorKind::InUse));
    for n in 0..1000 {
        node.publish_with([Attribute::new("n", n)], b"", &options, None).unwrap();
    }
    let _outlives_it = Handle::clone(&node);
    node.stop().unwrap();

    let custody = start().unwrap().with(|broker| broker.custody()).unwrap();
    assert_eq!((custody.published, custody.stored, custody.safe), (1000, 1000, 0));
}
