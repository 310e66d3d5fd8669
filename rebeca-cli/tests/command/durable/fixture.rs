//! Stores that every later version has to read. They are in `tests/stores`, one archive for each format.

use std::fs;
use std::path::Path;
use std::process::Command;

use rebeca_core::{Attribute, Broker, PublishOptions, Role};
use rebeca_host::{Driver, Node, Settings};
use tempfile::TempDir;

use super::site::{STORE, Site, rows};
use crate::process::LONG;

/// Publishes these rows with an outbox in `directory`, and with a broker waits until all are safe.
fn publish(directory: &Path, numbers: std::ops::Range<i64>, site: Option<&Site>) {
    let mut settings = Settings::new(Role::Leaf);
    settings.store = Some(directory.into());
    let node = Node::start(&settings, Driver::Threads, ()).unwrap();
    let mut options = PublishOptions::default();
    options.is_reliable = true;
    for n in numbers {
        let attributes = [Attribute::new("n", n), Attribute::new("padding", "")];
        node.publish_with(attributes, b"", &options, Some(LONG)).unwrap();
    }
    if let Some(site) = site {
        node.connect(&[site.url.parse().unwrap()]).unwrap();
        let is_safe = |it: &Broker<'_>| (it.custody().safe >= it.custody().published).then_some(());
        node.wait_for(Some(LONG), is_safe).unwrap();
    }
}

fn tar(arguments: &[&str], archive: &Path, folder: &Path, members: &[&str]) {
    let mut command = Command::new("tar");
    command.args(arguments).arg(archive).arg("-C").arg(folder).args(members);
    assert!(command.status().unwrap().success());
}

/// `store` is a broker's. Its session `s` has had rows 1 to 4, and acknowledged 1 and 2. `gone` was
/// removed. `outbox` is the publisher's, from before it sent rows 0 to 4.
fn make(archive: &Path) {
    let mut site = Site::start(STORE, &[]);
    site.take("s", 0, &["--max-bytes", "1MiB", "n > 0"]);
    site.take("gone", 0, &[]);
    let [outbox, copy] = ["outbox", "copy"].map(|name| site.folder.path().join(name));
    publish(&outbox, 0..5, None);
    fs::create_dir(&copy).unwrap();
    for name in ["format", "values.redb", "progress"] {
        fs::copy(outbox.join(name), copy.join(name)).unwrap();
    }
    publish(&copy, 0..0, Some(&site));
    assert_eq!(site.take("s", 2, &[]), rows(1..3, 0));
    assert_eq!(site.run(&["session", "remove", "gone"]).0, 0);
    site.stop();
    tar(&["--exclude=reserve", "-czf"], archive, site.folder.path(), &["store", "outbox"]);
}

fn read(archive: &Path) {
    let folder = TempDir::new().unwrap();
    tar(&["-xzf"], archive, folder.path(), &[]);
    let site = Site::start_in(folder, STORE, &[]);
    let session = site.session("s").unwrap();
    assert!(session["filter"] == "n > 0" && session["waiting"] == 2, "{session}");
    assert_eq!(site.session("gone"), None);

    // The old session has had what the outbox sends again, and the new one has not.
    site.take("new", 0, &[]);
    publish(&site.folder.path().join("outbox"), 5..6, Some(&site));
    assert_eq!(site.take("s", 3, &[]), rows(3..6, 0));
    assert_eq!(site.take("new", 6, &[]), rows(0..6, 0));
}

#[test]
fn stores_of_format_1_are_read_whole() {
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/1.tar.gz"));
}

/// The archive that this leaves is the one to commit for a new format.
#[test]
fn stores_of_this_version_are_read_whole() {
    let archive = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stores.tar.gz");
    make(&archive);
    read(&archive);
}
