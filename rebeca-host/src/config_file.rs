//! Reads settings from a TOML file. Every error has its line and column.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use rebeca_core::{Broker, BrokerId, InitError, Limits, MAX_NAME};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Settings, Url};

const MAX_FILE: u64 = 1 << 20;

/// What is wrong with a configuration file, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError(String);

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ConfigError {}

impl Settings {
    /// Changes what the file at `path` sets, and nothing after an error. An empty file is valid.
    pub fn load(&mut self, path: &Path) -> Result<(), ConfigError> {
        let name = path.display();
        let read = File::open(path).and_then(|file| io::read_to_string(file.take(MAX_FILE + 1)));
        let text = read.map_err(|error| ConfigError(format!("cannot read {name}: {error}")))?;
        if text.len() as u64 > MAX_FILE {
            return Err(ConfigError(format!("{name}: a configuration file has at most 1 MiB")));
        }
        *self = parse(self.clone(), &text).map_err(|Problem { span, what }| {
            let before = text[..span.start].trim_start_matches('\u{feff}');
            let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
            ConfigError(format!("{name}:{}:{column}: {what}", before.split('\n').count()))
        })?;
        Ok(())
    }
}

struct Problem {
    span: Range<usize>,
    what: String,
}

type Item<'a> = Spanned<DeValue<'a>>;
type Outcome<T> = Result<T, Problem>;
type Setter = fn(&mut Settings, &Item<'_>) -> Outcome<()>;
type Field = fn(&mut Limits) -> &mut u32;

const KEYS: [(&str, Setter); 9] = [
    ("name", |settings, item| name(item).map(|name| settings.name = name)),
    ("id", |settings, item| id(item).map(|id| settings.id = Some(id))),
    ("listen", |settings, item| urls(item).map(|urls| settings.listen = urls)),
    ("connect", |settings, item| urls(item).map(|urls| settings.connect = urls)),
    ("routing", |_, item| routing(item)),
    ("timeout", |settings, item| timeout(item).map(|span| settings.timeout = span)),
    ("patience", |settings, item| duration(item).map(|span| settings.patience = span)),
    ("ack_timeout", |settings, item| duration(item).map(|span| settings.ack_timeout = span)),
    ("limits", |settings, item| limits(&mut settings.limits, item)),
];

const LIMITS: [(&str, Field); 15] = [
    ("links", |limits| &mut limits.links),
    ("subscriptions", |limits| &mut limits.subscriptions),
    ("queues", |limits| &mut limits.queues),
    ("entries", |limits| &mut limits.entries),
    ("relays", |limits| &mut limits.relays),
    ("postings", |limits| &mut limits.postings),
    ("filter_bytes", |limits| &mut limits.filter_bytes),
    ("frame_bytes", |limits| &mut limits.frame_bytes),
    ("notification_bytes", |limits| &mut limits.notification_bytes),
    ("send_bytes", |limits| &mut limits.send_bytes),
    ("window_bytes", |limits| &mut limits.window_bytes),
    ("queue_bytes", |limits| &mut limits.queue_bytes),
    ("plugins", |limits| &mut limits.plugins),
    ("packet_bytes", |limits| &mut limits.packet_bytes),
    ("alias_bytes", |limits| &mut limits.alias_bytes),
];

fn parse(mut settings: Settings, text: &str) -> Outcome<Settings> {
    let table = DeTable::parse(text).map_err(|error| Problem {
        span: error.span().unwrap_or_default(),
        what: error.message().to_owned(),
    })?;
    for (key, item) in table.get_ref() {
        let set =
            look_up(&KEYS, key.get_ref(), "").map_err(|what| Problem { span: key.span(), what })?;
        set(&mut settings, item)?;
    }
    Ok(settings)
}

/// Finds a key of `section`, or suggests the nearest one of any section.
fn look_up<T: Copy>(keys: &[(&str, T)], key: &str, section: &str) -> Result<T, String> {
    keys.iter().find(|(known, _)| *known == key).map(|&(_, found)| found).ok_or_else(|| {
        let top = KEYS.iter().map(|&(known, _)| (known, ""));
        let all = top.chain(LIMITS.iter().map(|&(known, _)| (known, "limits")));
        let lower = key.to_lowercase();
        let likeness = |known: &str| strsim::jaro_winkler(known, &lower);
        let (nearest, home) =
            all.max_by(|a, b| likeness(a.0).total_cmp(&likeness(b.0))).unwrap_or_default();
        let place = match home {
            _ if home == section => "",
            "" => ", above every [section]",
            _ => ", under [limits]",
        };
        format!("unknown key {key:?}; the nearest is \"{nearest}\"{place}")
    })
}

fn problem(item: &Item<'_>, what: impl ToString) -> Problem {
    Problem { span: item.span(), what: what.to_string() }
}

fn text<'a>(item: &'a Item<'_>, example: &str) -> Outcome<&'a str> {
    let found = item.get_ref().type_str();
    let wrong = || {
        problem(item, format!("expected text in quotes, such as \"{example}\", not this {found}"))
    };
    item.get_ref().as_str().map(str::trim).ok_or_else(wrong)
}

fn name(item: &Item<'_>) -> Outcome<String> {
    let name = Some(text(item, "plant-1")?).filter(|name| (1..=MAX_NAME).contains(&name.len()));
    name.map(str::to_owned)
        .ok_or_else(|| problem(item, format!("a name has 1 to {MAX_NAME} bytes")))
}

fn id(item: &Item<'_>) -> Outcome<BrokerId> {
    let id = u64::from_str_radix(text(item, "00c0ffee")?, 16);
    id.map(BrokerId).map_err(|_| problem(item, "an id has 1 to 16 hexadecimal digits"))
}

fn urls(item: &Item<'_>) -> Outcome<Vec<Url>> {
    let url =
        |item| text(item, "tcp://127.0.0.1:7322")?.parse().map_err(|error| problem(item, error));
    item.get_ref()
        .as_array()
        .map_or(std::slice::from_ref(item), |items| items)
        .iter()
        .map(url)
        .collect()
}

fn routing(item: &Item<'_>) -> Outcome<()> {
    match text(item, "covering")?.eq_ignore_ascii_case("covering") {
        true => Ok(()),
        false => Err(problem(item, "the only routing strategy of this version is \"covering\"")),
    }
}

fn duration(item: &Item<'_>) -> Outcome<Duration> {
    match text(item, "1.5s")?.to_ascii_lowercase().as_str() {
        "forever" => Ok(Duration::MAX),
        span => humantime::parse_duration(span).map_err(|_| {
            problem(
                item,
                "expected a time with its unit, such as \"200ms\" or \"1.5s\", or \"forever\"",
            )
        }),
    }
}

fn timeout(item: &Item<'_>) -> Outcome<Duration> {
    let allowed = Duration::from_millis(100)..=Duration::from_millis(u32::MAX.into());
    Some(duration(item)?)
        .filter(|span| allowed.contains(span))
        .ok_or_else(|| problem(item, InitError::Timeout))
}

fn limits(limits: &mut Limits, section: &Item<'_>) -> Outcome<()> {
    let table = section
        .get_ref()
        .as_table()
        .ok_or_else(|| problem(section, "expected a [limits] section"))?;
    for (key, item) in table {
        let field = look_up(&LIMITS, key.get_ref(), "limits")
            .map_err(|what| Problem { span: key.span(), what })?;
        let is_size = key.get_ref().ends_with("_bytes");
        let number = match item.get_ref() {
            DeValue::Integer(number) => u64::from_str_radix(number.as_str(), number.radix()).ok(),
            DeValue::String(size) if is_size => parse_size::parse_size(size.trim()).ok(),
            _ => None,
        };
        let expected = if is_size {
            "a number of bytes, or a size such as \"2 MiB\""
        } else {
            "a whole number"
        };
        let number = number.ok_or_else(|| problem(item, format!("expected {expected}")))?;
        let allowed = nearest_allowed(*limits, field, number);
        if number != u64::from(allowed) {
            let side = if number > u64::from(allowed) { "most" } else { "least" };
            let what = format!("limits.{} must be at {side} {allowed}", key.get_ref());
            return Err(problem(item, what));
        }
        *field(limits) = allowed;
    }
    Ok(())
}

/// Only the core knows the ranges, so their ends are found by bisection from the present value.
fn nearest_allowed(mut limits: Limits, field: Field, wanted: u64) -> u32 {
    let mut good = *field(&mut limits);
    let mut is_allowed = |number| {
        *field(&mut limits) = number;
        !matches!(Broker::bytes_needed(&limits), Err(InitError::OutOfRange(_)))
    };
    let mut bad = wanted.try_into().unwrap_or(u32::MAX);
    if is_allowed(bad) {
        return bad;
    }
    while good.abs_diff(bad) > 1 {
        let middle = good.midpoint(bad);
        *(if is_allowed(middle) { &mut good } else { &mut bad }) = middle;
    }
    good
}

#[cfg(test)]
mod tests {
    use rebeca_core::Role;

    use super::*;

    fn load(content: impl AsRef<[u8]>) -> Result<Settings, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let mut settings = Settings::new(Role::Transit);
        let loaded = settings.load(file.path());
        assert!(loaded.is_ok() || settings == Settings::new(Role::Transit));
        loaded
            .map(|()| settings)
            .map_err(|error| error.0.replace(file.path().to_str().unwrap(), "FILE"))
    }

    #[test]
    fn an_empty_file_changes_nothing() {
        assert_eq!(load(""), Ok(Settings::new(Role::Transit)));
    }

    #[test]
    fn every_key_takes_effect_also_with_a_bom_and_crlf() {
        let clean = "name = 'hall'\nid = 'c0ffee'\nlisten = 'unix://a'\nconnect = ['tcp://b:1', 'tcp://c']\n\
            routing = 'Covering'\ntimeout = '2 s'\npatience = 'forever'\nack_timeout = '1.5s'\n\n\
            [limits]\nlinks = 1_000\nsend_bytes = '3 MiB'\n";
        let mut expected = Settings::new(Role::Transit);
        (expected.name, expected.id) = ("hall".into(), Some(BrokerId(0xc0ffee)));
        expected.listen = vec!["unix://a".parse().unwrap()];
        expected.connect = vec!["tcp://b:1".parse().unwrap(), "tcp://c:7322".parse().unwrap()];
        (expected.timeout, expected.patience) = (Duration::from_secs(2), Duration::MAX);
        expected.ack_timeout = Duration::from_millis(1500);
        (expected.limits.links, expected.limits.send_bytes) = (1000, 3 << 20);
        assert_eq!(load(clean).as_ref(), Ok(&expected));
        assert_eq!(load(format!("\u{feff}{}", clean.replace('\n', "\r\n"))), Ok(expected));
    }

    #[test]
    fn each_limit_has_a_key_of_its_own_name() {
        for (key, _) in LIMITS {
            let limits = load(format!("limits.{key} = 777")).unwrap().limits;
            assert!(format!("{limits:?}").contains(&format!(" {key}: 777")), "{key}");
        }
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
            ("patience = '2'", "FILE:1:12: expected a time with its unit"),
            ("timeout = '1ms'", "FILE:1:11: the timeout must be"),
            ("connect = ['tcp://a', 'b']", "FILE:1:23: bad URL \"b\""),
            ("[limits]\nlinks = -1", "FILE:2:9: expected a whole number"),
            ("[limits]\nframe_bytes = 5", "FILE:2:15: limits.frame_bytes must be at least 128"),
            ("limits.links = 70_000", "FILE:1:16: limits.links must be at most 65535"),
            (
                "limits.send_bytes = '9 GiB'",
                "FILE:1:21: limits.send_bytes must be at most 1073741824",
            ),
            ("routing = 'x'", "FILE:1:11: the only routing strategy"),
            ("name = hall", "FILE:1:8: "),
        ] {
            let error = load(content).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
        assert!(load(b"\xff\xfen\0").unwrap_err().contains("UTF-8"));
        assert!(load(vec![b' '; 2 << 20]).unwrap_err().contains("at most 1 MiB"));
    }
}
