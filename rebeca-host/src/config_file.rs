//! Reads settings from a TOML file. Every error has its line and column.

use std::path::{Path, PathBuf};

use rebeca_core::{BrokerId, MAX_NAME, Role};
use rebeca_toml::{
    ConfigError, IDENTITY_KEYS, Item, LIMITS, Outcome, Problem, ROLE_KEYS, RULE_KEYS, SCOPE_KEYS,
    advertising, boolean, duration, limits, nearest, problem, refresh, routing, rules, scopes,
    session_name, size, text, timeout,
};

use crate::tls_settings::file;
use crate::{MetricsUrl, Settings, TlsSettings, Url, Vocabulary};

impl Settings {
    /// Changes what the file at `path` sets, and nothing after an error. An empty file is valid.
    pub fn load(&mut self, path: &Path) -> Result<(), ConfigError> {
        let text = rebeca_toml::read(path)?;
        let mut loaded = parse(
            Self { store: None, psk_file: None, tls: TlsSettings::default(), ..self.clone() },
            &text,
        )
        .map_err(|problem| problem.place(path.display(), &text))?;
        read_access(&mut loaded, &text, path.parent().unwrap_or(path))
            .map_err(|problem| problem.place(path.display(), &text))?;
        read_vocabulary(&mut loaded, &text, path)?;
        let beside = |store| path.parent().unwrap_or(path).join(store);
        loaded.store = loaded.store.map(beside).or(self.store.take());
        loaded.psk_file = loaded.psk_file.map(beside).or(self.psk_file.take());
        self.tls.merge(loaded.tls.beside(path.parent().unwrap_or(path)));
        loaded.tls = std::mem::take(&mut self.tls);
        *self = loaded;
        Ok(())
    }
}

type Setter = fn(&mut Settings, &Item<'_>) -> Outcome<()>;

const KEYS: [(&str, Setter); 30] = [
    ("name", |settings, item| name(item).map(|name| settings.name = name)),
    ("id", |settings, item| id(item).map(|id| settings.id = Some(id))),
    ("listen", |settings, item| urls(item).map(|urls| settings.listen = urls)),
    ("connect", |settings, item| urls(item).map(|urls| settings.connect = urls)),
    ("metrics", |settings, item| metrics(item).map(|url| settings.metrics = Some(url))),
    ("allow_anonymous", |settings, item| boolean(item).map(|may| settings.allow_anonymous = may)),
    ("psk_file", |settings, item| file(item).map(|path| settings.psk_file = Some(path))),
    ("tls", |settings, item| {
        TlsSettings::read(item, |key| unknown(key, "tls")).map(|tls| settings.tls = tls)
    }),
    ("routing", |settings, item| routing(item).map(|chosen| settings.routing = chosen)),
    ("advertising", |settings, item| advertising(item).map(|chosen| settings.advertising = chosen)),
    ("refresh", |settings, item| refresh(item).map(|span| settings.refresh = span)),
    ("adaptive_tree", |settings, item| boolean(item).map(|is_on| settings.adaptive_tree = is_on)),
    ("timeout", |settings, item| timeout(item).map(|span| settings.timeout = span)),
    ("patience", |settings, item| duration(item).map(|span| settings.patience = span)),
    ("ack_timeout", |settings, item| duration(item).map(|span| settings.ack_timeout = span)),
    ("store", |settings, item| directory(item).map(|path| settings.store = Some(path))),
    ("store_bytes", |settings, item| store_bytes(item).map(|it| settings.store_bytes = Some(it))),
    ("transaction_timeout", |settings, item| {
        transaction_timeout(item).map(|span| settings.transaction_timeout = span)
    }),
    ("vote_session", |settings, item| session_name(item).map(|name| settings.vote_session = name)),
    ("limits", |settings, item| {
        limits(&mut settings.limits, item, "limits", |key| unknown(key, "limits"))
    }),
    ("allow_unencrypted_token", |settings, item| {
        boolean(item).map(|may| settings.allow_unencrypted_token = may)
    }),
    ("rule", read_rules),
    // `read_vocabulary` has these.
    ("vocabulary", |_, item| file(item).map(drop)),
    ("units", |_, _| Ok(())),
    // `read_access` has these.
    ("token_file", |_, _| Ok(())),
    ("token_env", |_, _| Ok(())),
    ("role", |_, _| Ok(())),
    ("identity", |_, _| Ok(())),
    // These two are read last, because the limits hold for them.
    ("default_scopes", only_transit),
    ("scope", only_transit),
];

fn only_transit(settings: &mut Settings, item: &Item<'_>) -> Outcome<()> {
    let wrong =
        || problem(item, "only a transit broker declares or imposes scopes, and this is a leaf");
    (settings.role == Role::Transit).then_some(()).ok_or_else(wrong)
}

fn read_rules(settings: &mut Settings, sections: &Item<'_>) -> Outcome<()> {
    settings.rules = rules(sections, |key| unknown(key, "rule"))?;
    let mut all = settings.rules.iter().zip(rebeca_toml::one_or_more(sections));
    let coupled =
        all.find_map(|(rule, section)| Some((rule.name(), section.get_ref().get("session")?)));
    match coupled {
        Some((name, item)) if settings.role == Role::Transit => Err(problem(
            item,
            format!(
                "rule {name:?}: a session needs a leaf: give this rule a file of its own, and run \
                 that beside the broker with `rebeca run --leaf`"
            ),
        )),
        _ => Ok(()),
    }
}

fn parse(mut settings: Settings, text: &str) -> Outcome<Settings> {
    let table = rebeca_toml::parse(text)?;
    for (key, item) in &table {
        let Some((_, set)) = KEYS.iter().find(|(known, _)| known == key.get_ref()) else {
            let what = match (key.get_ref().as_ref(), item.get_ref().is_integer()) {
                // It is a limit too, but that is a number.
                ("scopes", false) => r#"unknown key "scopes"; the nearest is "scope""#.into(),
                ("leaf", _) => {
                    r#"unknown key "leaf"; the option `rebeca run --leaf` says that"#.into()
                }
                (key, _) => unknown(key, ""),
            };
            return Err(Problem { span: key.span(), what });
        };
        set(&mut settings, item)?;
    }
    let (declared, defaults) = (table.get("scope"), table.get("default_scopes"));
    if declared.or(defaults).is_some() {
        settings.scopes =
            scopes(declared, defaults, &settings.limits, |key| unknown(key, "scope"))?;
    }
    Ok(settings)
}

fn read_access(settings: &mut Settings, text: &str, folder: &Path) -> Outcome<()> {
    let table = rebeca_toml::parse(text)?;
    settings.token = rebeca_toml::token(&table, folder)?.or(settings.token.take());
    let access = rebeca_toml::access(&table, folder, &settings.limits, unknown)?;
    if !access.is_empty() {
        settings.access = access;
    }
    Ok(())
}

fn read_vocabulary(settings: &mut Settings, text: &str, path: &Path) -> Result<(), ConfigError> {
    let here = |problem: Problem| problem.place(path.display(), text);
    let table = rebeca_toml::parse(text).map_err(here)?;
    if let Some(item) = table.get("vocabulary") {
        let path = path.parent().unwrap_or(path).join(file(item).map_err(here)?);
        settings.vocabulary = Vocabulary::load(&path, &settings.limits)?;
    }
    let units = table.get("units").map(|it| settings.vocabulary.use_units(it, &settings.limits));
    units.unwrap_or(Ok(())).map_err(here)
}

/// Suggests the nearest key of any section for one that `section` does not have.
fn unknown(key: &str, section: &str) -> String {
    let top = KEYS.iter().map(|&(known, _)| (known, ""));
    let all = top.chain(LIMITS.iter().map(|&(known, _)| (known, "limits")));
    let all = all.chain(SCOPE_KEYS.map(|known| (known, "scope")));
    let all = all.chain(TlsSettings::KEYS.map(|known| (known, "tls")));
    let all = all.chain(ROLE_KEYS.map(|known| (known, "role")));
    let all = all.chain(IDENTITY_KEYS.map(|known| (known, "identity")));
    let all = all.chain(RULE_KEYS.map(|known| (known, "rule")));
    // Of keys that several sections have, the last counts. A role's are like limits, and go first there.
    let own = all.clone().filter(|known| known.1 == section);
    let is_new = |known: &(&str, &str)| !["name", "sessions", "attributes"].contains(&known.0);
    let others = all.filter(|known| match known.1 {
        "role" | "identity" => is_new(known),
        "limits" => section != "role",
        "rule" => known.0 == key && is_new(known) && key != "limits",
        _ => true,
    });
    let (nearest, home) = nearest(key, others.chain(own), |known| known.0).unwrap_or_default();
    let place = match home {
        _ if home == section => "",
        "" => ", above every [section]",
        "scope" => ", under [[scope]]",
        "role" => ", under [[role]]",
        "rule" => ", under [[rule]]",
        "identity" => ", under [[identity]]",
        "tls" => ", under [tls]",
        _ => ", under [limits]",
    };
    format!("unknown key {key:?}; the nearest is \"{nearest}\"{place}")
}

fn name(item: &Item<'_>) -> Outcome<String> {
    let name = Some(text(item, "plant-1")?).filter(|name| (1..=MAX_NAME).contains(&name.len()));
    name.map(str::to_owned)
        .ok_or_else(|| problem(item, format!("a name has 1 to {MAX_NAME} bytes")))
}

fn transaction_timeout(item: &Item<'_>) -> Outcome<std::time::Duration> {
    let span = Some(duration(item)?).filter(|span| !span.is_zero());
    span.ok_or_else(|| problem(item, "with a transaction_timeout of 0 nothing could commit"))
}

fn id(item: &Item<'_>) -> Outcome<BrokerId> {
    let id = u64::from_str_radix(text(item, "00c0ffee")?, 16);
    id.map(BrokerId).map_err(|_| problem(item, "an id has 1 to 16 hexadecimal digits"))
}

fn directory(item: &Item<'_>) -> Outcome<PathBuf> {
    match text(item, "var/rebeca")? {
        "" => Err(problem(item, "the store's path is blank")),
        path if path.contains(char::is_control) => {
            Err(problem(item, "the store's path has a control character"))
        }
        path if path.starts_with('~') => {
            Err(problem(item, "~ is not expanded here; write the store's path out"))
        }
        path => Ok(path.into()),
    }
}

fn store_bytes(item: &Item<'_>) -> Outcome<u64> {
    let bytes = Some(size(item)?).filter(|&bytes| bytes >= Settings::MIN_STORE_BYTES);
    bytes.ok_or_else(|| problem(item, "store_bytes must be at least 64 KiB"))
}

fn urls(item: &Item<'_>) -> Outcome<Vec<Url>> {
    let url =
        |item| text(item, "tcp://127.0.0.1:7322")?.parse().map_err(|error| problem(item, error));
    rebeca_toml::one_or_more(item).iter().map(url).collect()
}

fn metrics(item: &Item<'_>) -> Outcome<MetricsUrl> {
    text(item, "http://127.0.0.1:7323")?.parse().map_err(|error| problem(item, error))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rebeca_core::{Role, Strategy};

    use super::*;

    fn load(content: impl AsRef<[u8]>) -> Result<Settings, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let mut settings = Settings::new(Role::Transit);
        let loaded = settings.load(file.path());
        assert!(loaded.is_ok() || settings == Settings::new(Role::Transit));
        loaded
            .map(|()| settings)
            .map_err(|error| error.to_string().replace(file.path().to_str().unwrap(), "FILE"))
    }

    #[test]
    fn the_keys_of_transactions_take_effect_or_are_refused_with_their_place() {
        let file = "transaction_timeout = '2s'\nvote_session = 'bank/votes'\n[limits]\n\
            transactions = 3\ntransaction_items = 4\ntransaction_bytes = '1 KiB'";
        let Settings { transaction_timeout, vote_session, limits, .. } = load(file).unwrap();
        assert_eq!((transaction_timeout.as_secs(), vote_session.as_str()), (2, "bank/votes"));
        let sizes = [limits.transactions, limits.transaction_items, limits.transaction_bytes];
        assert_eq!(sizes, [3, 4, 1024]);
        for (file, cause) in [
            ("vote_session = ''", "FILE:1:16: a session's name has 1 to 64 bytes"),
            ("transaction_timeout = '0s'", "FILE:1:23: with a transaction_timeout of 0"),
            (
                "[limits]\ntransactions = 65537",
                "FILE:2:16: limits.transactions must be at most 65536",
            ),
        ] {
            let error = load(file).unwrap_err();
            assert!(error.starts_with(cause), "{error}");
        }
    }

    #[test]
    fn an_empty_file_changes_nothing() {
        assert_eq!(load(""), Ok(Settings::new(Role::Transit)));
    }

    #[test]
    fn every_key_takes_effect_also_with_a_bom_and_crlf() {
        let clean = "name = 'hall'\nid = 'c0ffee'\nlisten = 'unix://a'\nconnect = ['tcp://b:1', 'tcp://c']\n\
            routing = 'Imperfect-Merging:9'\nadvertising = 'identity'\nrefresh = '1m'\n\
            timeout = '2 s'\npatience = 'forever'\nack_timeout = '1.5s'\nadaptive_tree = true\n\n\
            [limits]\nlinks = 1_000\nsend_bytes = '3 MiB'\n";
        let mut expected = Settings::new(Role::Transit);
        (expected.name, expected.id) = ("hall".into(), Some(BrokerId(0xc0ffee)));
        expected.listen = vec!["unix://a".parse().unwrap()];
        expected.connect = vec!["tcp://b:1".parse().unwrap(), "tcp://c:7322".parse().unwrap()];
        (expected.timeout, expected.patience) = (Duration::from_secs(2), Duration::MAX);
        expected.adaptive_tree = true;
        expected.ack_timeout = Duration::from_millis(1500);
        expected.routing = Strategy::ImperfectMerging { budget: 9.try_into().unwrap() };
        (expected.advertising, expected.refresh) =
            (Some(Strategy::Identity), Duration::from_secs(60));
        (expected.limits.links, expected.limits.send_bytes) = (1000, 3 << 20);
        assert_eq!(load(clean).as_ref(), Ok(&expected));
        assert_eq!(load(format!("\u{feff}{}", clean.replace('\n', "\r\n"))), Ok(expected));
    }

    #[test]
    fn a_store_lies_beside_the_file_unless_its_path_is_absolute() {
        let settings = load("store = 'var/a'\nstore_bytes = '5 GiB'").unwrap();
        assert_eq!(settings.store, Some(std::env::temp_dir().join("var/a")));
        assert_eq!(settings.store_bytes, Some(5 << 30));
        assert_eq!(load("store = '/var/a'").unwrap().store, Some("/var/a".into()));
    }

    #[test]
    fn each_limit_has_a_key_of_its_own_name() {
        for (key, _) in LIMITS {
            let limits = load(format!("limits.{key} = 777")).unwrap().limits;
            assert!(format!("{limits:?}").contains(&format!(" {key}: 777")), "{key}");
        }
    }

    #[test]
    fn a_bad_scope_is_refused_by_name_and_place() {
        let long = format!("attributes.a = '{}'\n[limits]\nframe_bytes = 256", "x".repeat(300));
        for (rest, start) in [
            ("in = 'x = = 1'", "3:6: scope \"a\": in: bad filter, at its column 5: expected"),
            ("out = ' '", "3:7: scope \"a\": out: the filter is blank"),
            ("selector = 'f(x)'", "3:12: scope \"a\": selector: it calls `f`"),
            (
                "selecter = 'x'",
                "3:1: scope \"a\": unknown key \"selecter\"; the nearest is \"selector\"",
            ),
            (
                "default_scopes = 'a'",
                "3:1: scope \"a\": unknown key \"default_scopes\"; the nearest is \"default_scopes\", above",
            ),
            ("delivery = 'one'", "3:12: scope \"a\": delivery: expected \"all\" or"),
            ("attributes.x = [1]", "3:16: scope \"a\": attributes: expected true, false,"),
            ("attributes = { 'p.q' = 1, p.q = 2 }", "2:8: scope \"a\": "),
            ("attach = ['x', '']", "3:16: scope \"a\": attach: the name is empty"),
            (
                "map_in.renam.x = 'y'",
                "3:8: scope \"a\": map_in: unknown step \"renam\"; the nearest is \"rename\"",
            ),
            ("map_out = 'x'", "3:11: scope \"a\": map_out: expected a table"),
            ("[[scope]]\nin = true", "3:1: a scope needs a path"),
            ("[[scope]]\npath = 'a//b'", "4:8: scope \"a//b\": a scope's path is"),
            (
                "[[scope]]\npath = 'a'\nin = true",
                "4:8: scope \"a\": it has another definition above",
            ),
            (
                "[[scope]]\npath = 'b'\n[limits]\nscopes = 1",
                "4:8: scope \"b\": it is one more than limits.scopes, which is 1",
            ),
            (
                "[[scope]]\npath = 'b/c'\n[limits]\nscopes = 2",
                "4:8: scope \"b/c\": limits.scopes or",
            ),
            ("[limits]\nscope_bytes = 0", "2:8: scope \"a\": limits.scopes or limits.scope_bytes"),
            (&long, "2:8: scope \"a\": it is longer than limits.frame_bytes"),
        ] {
            let error = load(format!("[[scope]]\npath = 'a'\n{rest}")).unwrap_err();
            assert!(error.starts_with(&format!("FILE:{start}")), "{error}");
        }
        let error = load("default_scopes = ['a', '/b']").unwrap_err();
        assert!(error.starts_with("FILE:1:24: scope \"/b\": a scope's path is"), "{error}");
        let error = parse(Settings::new(Role::Leaf), "default_scopes = 'a'").unwrap_err();
        assert!(error.what.starts_with("only a transit broker"));
    }

    #[test]
    fn a_scope_is_the_same_however_it_is_spelled() {
        let plain = "[[scope]]\npath = 'a'\nselector = 'TRUE'\nin = 'FALSE'\ndelivery = 'all'\n\
            attributes = { 'pos.x' = 16, b = 1000.5 }\n\
            map_out = [{ set = { u = 'C' } }, { rename = { t = 'c' } }, { remove = ['s'] }]\n";
        let other = "[[scope]]\npath = ' a '\nselector = true\n\
            map_out.set.u = 'C'\nmap_out.rename.t = 'c'\nmap_out.remove = 's'\n\
            [scope.attributes]\nb = +1_000.5\npos.x = 0x10\n";
        let expected = load(plain).unwrap();
        assert_eq!(load(format!("{other}{plain}")), Ok(expected.clone()));
        let reordered = other
            .replace("map_out.set.u = 'C'\n", "")
            .replace("[scope.a", "map_out.set.u = 'C'\n[scope.a");
        assert_ne!(load(reordered).unwrap(), expected);
    }

    #[test]
    fn a_bad_role_or_identity_is_refused_by_name_and_place_and_no_token_is_shown() {
        let token = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&token, "sesame sesame sesame\n").unwrap();
        let ann = format!("[[identity]]\nrole = 'r'\ntoken_file = {:?}\nname = ", token.path());
        for (rest, start) in [
            ("publish = ''", "3:11: role \"r\": publish: the filter is blank"),
            (
                "recieve = true",
                "3:1: role \"r\": unknown key \"recieve\"; the nearest is \"receive\"",
            ),
            ("links = 3", "3:1: role \"r\": unknown key \"links\"; the nearest is "),
            ("max_rate = 0", "3:12: role \"r\": max_rate: expected from 1 to"),
            ("create = 'a/*'", "2:8: role \"r\": an entry has"),
            (
                "broker = true\nreceive = 'x'",
                "2:8: role \"r\": a broker is trusted with everything",
            ),
            ("[[role]]\nname = ' r'", "4:8: role \"r\": there is another of that name"),
            ("[[identity]]\nrole = 'r'", "3:1: this identity needs a name"),
            (
                "[[identity]]\nname = 'a'\nrole = 'R'",
                "5:8: identity \"a\": there is no role \"R\"; the nearest is \"r\"",
            ),
            (
                "[[identity]]\nname = 'a'\ntoken = 'sesame'",
                "5:1: identity \"a\": a token is not written here",
            ),
            (
                "[[identity]]\nname = 'a'\ntoken_env = 'sesame'",
                "5:13: identity \"a\": the environment variable of that name is not set",
            ),
            (
                &format!("{ann}'a'\n{ann}'b'"),
                "10:8: identity \"b\": another identity has the same token",
            ),
            ("[limits]\nidentities = 0", "2:8: role \"r\": limits.identities or"),
        ] {
            let error = load(format!("[[role]]\nname = 'r'\n{rest}")).unwrap_err();
            assert!(
                error.starts_with(&format!("FILE:{start}")) && !error.contains("sesame"),
                "{error}"
            );
        }
        assert!(load("role = []").unwrap_err().contains("at least one [[role]]"));
        let own = format!("token_file = {:?}\n[[role]]\nname = 'r'\n{ann}'a'", token.path());
        let settings = load(own).unwrap();
        assert!(settings.token.is_some() && !format!("{settings:?}").contains("115, 101"));
    }

    #[test]
    fn an_error_gives_its_place_and_cause() {
        for (content, start) in [
            ("\nLisen = 'x'", "FILE:2:1: unknown key \"Lisen\"; the nearest is \"listen\""),
            (
                "links = 3",
                "FILE:1:1: unknown key \"links\"; the nearest is \"links\", under [limits]",
            ),
            (
                "[limits]\nname = 'a'",
                "FILE:2:1: unknown key \"name\"; the nearest is \"name\", above",
            ),
            ("\u{feff}patience = 2", "FILE:1:12: expected text in quotes, such as \"1.5s\""),
            ("name =\u{a0}'a'", "FILE:1:7: expected a plain space"),
            ("name = “a”", "FILE:1:8: expected a straight quote"),
            ("[[scopes]]", "FILE:1:3: unknown key \"scopes\"; the nearest is \"scope\""),
            ("patience = '2'", "FILE:1:12: expected a time with its unit"),
            ("timeout = '1ms'", "FILE:1:11: the timeout must be"),
            ("connect = ['tcp://a', 'b']", "FILE:1:23: bad URL \"b\""),
            ("[limits]\nlinks = -1", "FILE:2:9: limits.links: expected a whole number"),
            ("[limits]\nframe_bytes = 5", "FILE:2:15: limits.frame_bytes must be at least 256"),
            ("limits.links = 70_000", "FILE:1:16: limits.links must be at most 65535"),
            (
                "limits.send_bytes = '9 GiB'",
                "FILE:1:21: limits.send_bytes must be at most 1073741824",
            ),
            ("routing = 'x'", "FILE:1:11: expected flooding, simple,"),
            ("advertising = 'flooding'", "FILE:1:15: expected true, false,"),
            ("refresh = '1ms'", "FILE:1:11: the time between refreshes"),
            ("adaptive_tree = 'yes'", "FILE:1:17: expected true or false"),
            ("store = ' '", "FILE:1:9: the store's path is blank"),
            (r#"store = "a\tb""#, "FILE:1:9: the store's path has a control character"),
            ("store = '~/a'", "FILE:1:9: ~ is not expanded"),
            ("store_bytes = 0", "FILE:1:15: store_bytes must be at least"),
            ("name = hall", "FILE:1:8: "),
        ] {
            let error = load(content).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
        assert!(load(b"\xff\xfen\0").unwrap_err().contains("UTF-8"));
        assert!(load(vec![b' '; 2 << 20]).unwrap_err().contains("at most 1 MiB"));
    }
}
