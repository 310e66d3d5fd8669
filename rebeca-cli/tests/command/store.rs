//! `rebeca store`.

use std::path::Path;
use std::{fs, thread};

use rebeca_core::{Store, StoreKey};
use rebeca_store::{DiskOptions, DiskStore};

use crate::process::{Process, failure};

/// With 100 values of 1,000 bytes, each byte of which is its position.
fn open(directory: &Path) -> DiskStore {
    let spawn = |work| thread::Builder::new().spawn(work);
    let mut store = DiskStore::open(directory, DiskOptions::default(), spawn, || {}).unwrap();
    (0..100).for_each(|n| store.put(StoreKey::new(6, 1, n.into()), &[&[n; 1000]]));
    store.commit();
    store
}

fn store(arguments: &[&str]) -> (i32, String) {
    let mut process = Process::start(&[&["store"], arguments].concat());
    let said = process.stdout().rest();
    (process.finish().0, said)
}

#[test]
fn a_damaged_store_fails_its_check_and_is_salvaged_into_one_that_passes() {
    let folder = tempfile::tempdir().unwrap();
    let [old, copy, new] =
        ["old", "copy", "new"].map(|it| format!("{}/{it}", folder.path().display()));
    drop(open(old.as_ref()));
    let whole = "format 1, 100 values, 100000 bytes\n";
    assert_eq!(store(&["check", &old]), (0, format!("{old} is sound: {whole}")));
    assert_eq!(store(&["salvage", &old, &copy]), (0, format!("made {copy}: {whole}")));

    let path = Path::new(&old).join("values.redb");
    let mut bytes = fs::read(&path).unwrap();
    let at = memchr::memmem::find(&bytes, &[50; 1000]).unwrap();
    bytes[at + 500] = 0;
    fs::write(path, bytes).unwrap();
    let (status, said) = store(&["check", &old]);
    assert!(
        status == 1 && said.contains(&format!("`rebeca store salvage {old} NEW_DIR`")),
        "{said}"
    );
    let (status, said) = store(&["salvage", &old, &new]);
    assert!(
        status == 1 && said.contains("after 6/1/47, up to 6/1/50, values may be lost"),
        "{said}"
    );
    assert_eq!(
        store(&["check", &new]),
        (0, format!("{new} is sound: format 1, 97 values, 97000 bytes\n"))
    );
}

#[test]
fn a_store_that_is_missing_or_in_use_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    assert!(failure(&["store", "check", path]).contains(&format!("there is no store in {path}")));
    let _open = open(folder.path());
    assert!(failure(&["store", "check", path]).contains("is in use; stop its broker first"));
}
