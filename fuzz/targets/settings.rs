//! What an operator writes: URLs, configuration files, vocabularies, scenarios, certificates, revocation lists
//! and files of keys. A URL comes back from its printed form, a refused file changes nothing, and no error
//! shows a key.

#![no_main]
// The host keeps these modules to itself, so they are compiled in here, and only partly used.
#![allow(dead_code)]

#[path = "../../rebeca-host/src/transport/tls/cause.rs"]
mod cause;
#[path = "../../rebeca-host/src/key_file.rs"]
mod key_file;
#[path = "../../rebeca-host/src/transport/tls/name.rs"]
mod name;
#[path = "../../rebeca-host/src/transport/tls/pem.rs"]
mod pem;
#[path = "../../rebeca-host/src/transport/tls/revocation.rs"]
mod revocation;
#[path = "../../rebeca-host/src/watched.rs"]
mod watched;

/// For `cause`, whose words about a peer are not reached from a file.
mod notice {
    pub fn printable(name: rebeca_core::Text<'_>) -> String {
        name.as_str().escape_debug().to_string()
    }
}

use std::fs;
use std::path::Path;

use rebeca_core::{Broker, Filter, Role, SubscribeOptions};
use rebeca_host::{MetricsUrl, Notice, Settings, Url, Vocabulary};
use rebeca_sim::Scenario;
use rebeca_toml::{DeTable, DeValue};

/// Whether it has a vocabulary read, or a token from anywhere but the file beside it.
fn reaches_out(table: &DeTable<'_>) -> bool {
    table.iter().any(|(key, item)| match (&**key.get_ref(), item.get_ref()) {
        ("token_env" | "vocabulary", _) => true,
        ("token_file", path) => path.as_str() != Some("token"),
        (_, DeValue::Array(items)) => {
            items.iter().any(|item| item.get_ref().as_table().is_some_and(reaches_out))
        }
        (_, value) => value.as_table().is_some_and(reaches_out),
    })
}

fn url(text: &str) {
    if let Ok(url) = text.parse::<Url>() {
        assert_eq!(url.to_string().parse().as_ref(), Ok(&url), "{url}");
    }
    if let Ok(url) = text.parse::<MetricsUrl>() {
        assert_eq!(
            url.to_string().parse().map(|it: MetricsUrl| it.port()),
            Ok(url.port()),
            "{url}"
        );
    }
}

fn configuration(file: &Path, role: Role) {
    fs::write(file.with_file_name("token"), "a token that is long enough").unwrap();
    let mut settings = Settings::new(role);
    let before = format!("{settings:?}");
    match settings.load(file) {
        Ok(()) => _ = Broker::bytes_needed(&settings.limits),
        Err(error) => {
            assert!(error.to_string().contains(file.to_str().unwrap()), "{error}");
            assert_eq!(format!("{settings:?}"), before);
        }
    }
}

/// A broker takes what was loaded, and can rewrite a filter for it.
fn vocabulary(file: &Path) {
    let limits = &rebeca_fuzz::limits();
    match Vocabulary::load(file, limits) {
        Ok(loaded) => rebeca_toml::with_trial_broker(limits, |broker| {
            Vocabulary::default().change(&loaded, broker).unwrap();
            let text = "temp <> 30 AND price IN (1, 'x') OR type IS OF 'vehicle'";
            _ = broker.subscribe(
                Filter::parse(text, &mut [0; 128]).unwrap(),
                SubscribeOptions::default(),
            );
        })
        .unwrap(),
        Err(error) => assert!(error.to_string().contains(file.to_str().unwrap()), "{error}"),
    }
}

fn credentials(file: &Path, text: &str) {
    #[allow(deprecated, reason = "it is the host's")]
    let provider = rustls::crypto::ring::default_provider();
    let errors = [
        key_file::KeyFile::default().load(file).err(),
        pem::authorities(file, |_| false).err(),
        revocation::Revocations::load(file).err(),
        pem::certified_key(file, None, &provider).err(),
    ];
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    for secret in words.filter(|word| word.len() >= 24) {
        assert!(errors.iter().flatten().all(|error| !error.contains(secret)), "{errors:?}");
    }
}

rebeca_fuzz::fuzz_target!(|input: &[u8]| {
    for name in name::of(&input.into()) {
        assert!(rebeca_fuzz::contains(input, name.as_bytes()));
    }
    let (folder, text) = (tempfile::tempdir().unwrap(), String::from_utf8_lossy(input));
    let file = folder.path().join("file");
    fs::write(&file, input).unwrap();
    url(&text);
    credentials(&file, &text);
    vocabulary(&file);
    if !rebeca_toml::parse(&text).is_ok_and(|table| reaches_out(&table)) {
        [Role::Transit, Role::Leaf].into_iter().for_each(|role| configuration(&file, role));
    }
    _ = Scenario::parse("scenario", &text, &[]);
    _ = Scenario::parse("scenario", "", &[text.into_owned()]);
});
