//! A broker whose store is full, or cannot be used.

use std::fs;

use super::site::{STORE, Site, rows};
use crate::process::{ANY_PORT, File, failure};

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_the_size_of_files_pushes_back_until_it_is_raised() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let site = Site::start(STORE, &[]);
    site.take("s", 0, &[]);
    let (broker, usual) = (Some(Pid::from_child(&site.process.child)), getrlimit(Resource::Fsize));
    prlimit(broker, Resource::Fsize, Rlimit { current: Some(4 << 20), ..usual }).unwrap();
    let file = File::of_rows(1500, 10_000);
    let mut publisher = site.client("pub", &["--reliable", "--file", file.path()]);
    site.logs(&format!("the disk of the store in {} is full", site.store().display()));
    publisher.stderr.find("waiting: a store or a session is full");
    assert!(site.status()["store"]["trouble"].is_string());

    prlimit(broker, Resource::Fsize, usual).unwrap();
    site.logs("the store has room again");
    assert_eq!(publisher.finish().0, 0);
    assert!(site.take("s", 1500, &[]) == rows(0..1500, 10_000));
}

#[test]
fn a_store_at_its_limit_pushes_back_until_the_subscriber_comes() {
    let site = Site::start("store = 'store'\nstore_bytes = '256 KiB'", &[]);
    site.take("s", 0, &[]);
    let file = File::of_rows(1000, 1000);
    let mut publisher = site.client("pub", &["--reliable", "--file", file.path()]);
    site.logs("has reached its size limit");
    assert!(site.session("s").unwrap()["waiting"].as_u64().unwrap() < 262);
    assert!(site.take("s", 1000, &[]) == rows(0..1000, 1000));
    assert_eq!(publisher.finish().0, 0);
}

#[test]
fn a_store_that_is_busy_damaged_or_newer_is_refused_by_name_and_left_alone() {
    let mut site = Site::start(STORE, &[]);
    site.take("s", 0, &[]);
    site.publish_safely(&rows(0..1, 1000));
    let store = site.store();
    let is_refused = |why: &str| {
        let contents = || ["format", "values.redb"].map(|it| fs::read(store.join(it)).unwrap());
        let before = contents();
        let stderr = failure(&["run", "--listen", ANY_PORT, "--store", store.to_str().unwrap()]);
        let start = format!("rebeca: the store in {} {why}", store.display());
        assert!(stderr.starts_with(&start), "{stderr}");
        contents() == before
    };
    is_refused("is in use");
    site.stop();

    let mut values = fs::read(store.join("values.redb")).unwrap();
    let places: Vec<_> = memchr::memmem::find_iter(&values, &[b'x'; 1000]).collect();
    places.into_iter().for_each(|at| values[at] = b'y');
    fs::write(store.join("values.redb"), values).unwrap();
    assert!(is_refused("is damaged"));
    fs::write(store.join("format"), "rebeca store 99\n").unwrap();
    assert!(is_refused("has format 99"));
}
