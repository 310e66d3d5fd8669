//! The `[[rule]]` sections.

mod session;

use std::ops::Range;

use rebeca_core::filter::MAX_CODE;
use rebeca_core::pattern::{
    Feedback, Late, Pattern, Rule, RuleConfig, RuleLimits, Timing, Uncertain,
};
use rebeca_core::{Attributes, Cookie, Duration, Filter, PublishOptions};

use self::session::SessionSettings;
use crate::component::{OwnedAttribute, attributes};
use crate::values::{choice, filter};
use crate::{
    DeTable, Item, Outcome, Problem, boolean, duration, one_or_more, problem, size, text, whole,
};

/// The keys of a `[[rule]]` section.
pub const RULE_KEYS: [&str; 22] = [
    "name",
    "when",
    "if",
    "publish",
    "reliable",
    "call",
    "heartbeat",
    "delay",
    "accuracy",
    "sources",
    "silence",
    "late",
    "uncertain",
    "feedback",
    "limits",
    "session",
    "visibility",
    "context",
    "forward",
    "backward",
    "consumption",
    "production",
];

type Field = fn(&mut RuleLimits) -> &mut u32;

/// The key of each of a rule's limits, and its field.
pub const RULE_LIMITS: [(&str, Field); 5] = [
    ("keys", |limits| &mut limits.keys),
    ("notifications", |limits| &mut limits.notifications),
    ("matches", |limits| &mut limits.matches),
    ("bytes", |limits| &mut limits.bytes),
    ("result_bytes", |limits| &mut limits.result_bytes),
];

/// What one `[[rule]]` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleSettings {
    name: String,
    pattern: String,
    condition: Box<[u8]>,
    /// If it publishes.
    attributes: Option<Vec<OwnedAttribute>>,
    is_reliable: bool,
    call: Option<String>,
    heartbeat: Option<Duration>,
    sources: String,
    timing: Timing,
    feedback: Feedback,
    limits: RuleLimits,
    session: SessionSettings,
}

/// Reads the value of `rule`. `unknown` says what is wrong with a key that a rule does not have.
pub fn rules(sections: &Item<'_>, unknown: impl Fn(&str) -> String) -> Outcome<Vec<RuleSettings>> {
    let mut all = Vec::<RuleSettings>::new();
    for section in one_or_more(sections) {
        let table = crate::tables::section(section, "rule")?;
        let Some(item) = table.get("name") else {
            RuleSettings::read("", table, &unknown)?;
            return Err(problem(section, "a rule needs a name, such as name = \"door-alarm\""));
        };
        let name = text(item, "door-alarm")?;
        let in_rule = |span: Range<usize>, what: String| Problem {
            span,
            what: format!("rule {name:?}: {what}"),
        };
        let rule =
            RuleSettings::read(name, table, &unknown).map_err(|it| in_rule(it.span, it.what))?;
        let wrong = match rule.check() {
            Ok(()) if all.iter().any(|it| it.name == name) => Err("another has this name".into()),
            Ok(())
                if rule.session().is_some()
                    && all.iter().any(|it| it.session() == rule.session()) =>
            {
                Err("another has this session".into())
            }
            checked => checked,
        };
        wrong.map_err(|what| in_rule(item.span(), what))?;
        all.push(rule);
    }
    Ok(all)
}

impl RuleSettings {
    fn read(name: &str, table: &DeTable<'_>, unknown: &dyn Fn(&str) -> String) -> Outcome<Self> {
        let mut it = Self {
            name: name.into(),
            pattern: String::new(),
            condition: Filter::TRUE.code().into(),
            attributes: None,
            is_reliable: false,
            call: None,
            heartbeat: None,
            sources: String::new(),
            timing: Timing::default(),
            feedback: Feedback::default(),
            limits: RuleLimits::HOST,
            session: SessionSettings::default(),
        };
        for (key, item) in table {
            let (name, timing) = (key.get_ref().as_ref(), &mut it.timing);
            let span = || duration(item).map(Duration::from);
            let read = match name {
                "name" => Ok(()),
                "when" => pattern(item).map(|text| it.pattern = text),
                "if" => filter(item).map(|code| it.condition = code),
                "publish" => published(item).map(|all| it.attributes = all),
                "reliable" => match boolean(item) {
                    Ok(false) if table.contains_key("session") => {
                        Err(problem(item, "a rule with a session always is"))
                    }
                    read => read.map(|is| it.is_reliable = is),
                },
                "call" => text(item, "siren").map(|name| it.call = Some(name.into())),
                "heartbeat" => span().map(|span| it.heartbeat = Some(span)),
                "delay" => span().map(|span| timing.delay = span),
                "accuracy" => span().map(|span| timing.accuracy = span),
                "silence" => span().map(|span| timing.silence = span),
                "sources" => sources(item).map(|names| it.sources = names),
                "late" => choice(item, [("drop", Late::Drop), ("accept", Late::Accept)])
                    .map(|chosen| timing.late = chosen),
                "uncertain" => choice(item, [("mark", Uncertain::Mark), ("drop", Uncertain::Drop)])
                    .map(|chosen| timing.uncertain = chosen),
                "feedback" => {
                    choice(item, [("ignore", Feedback::Ignore), ("stop", Feedback::Stop)])
                        .map(|chosen| it.feedback = chosen)
                }
                "limits" => limits(item, &mut it.limits),
                _ => match it.session.read(name, item) {
                    Some(read) if name == "session" || table.contains_key("session") => read,
                    Some(_) => {
                        Err(problem(item, "it needs a session, such as session = \"billing\""))
                    }
                    None => return Err(Problem { span: key.span(), what: unknown(name) }),
                },
            };
            read.map_err(|wrong| Problem { what: format!("{name}: {}", wrong.what), ..wrong })?;
        }
        Ok(it)
    }

    fn check(&self) -> Result<(), String> {
        let wrong = if self.name.is_empty() {
            "the name is blank"
        } else if self.pattern.is_empty() {
            "it needs a pattern, such as when = \"temp > 30\""
        } else if self.attributes.is_none() && self.call.is_none() && !self.session.votes() {
            "it needs an action, such as publish = { kind = \"alarm\" }"
        } else if self.attributes.is_none() && self.is_reliable {
            "only a rule that publishes can be reliable"
        } else {
            let all = self.attributes.iter().flatten().map(OwnedAttribute::get);
            let buffer = &mut vec![0; Attributes::encoded_size(all.clone())];
            Attributes::encode(all, buffer).map_err(|error| format!("publish: {error}"))?;
            let needed = self.with(Cookie::default(), Rule::bytes_needed);
            return needed.map(drop).map_err(|error| error.to_string());
        };
        Err(wrong.into())
    }

    /// No other rule of its file has it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the program's function that it calls.
    pub fn call(&self) -> Option<&str> {
        self.call.as_deref()
    }

    /// The name of the session that it reads.
    pub fn session(&self) -> Option<&str> {
        self.session.name()
    }

    /// Lends it out. `cookie` stands for the function that it calls, if it calls one.
    #[doc(hidden)]
    pub fn with<T>(&self, cookie: Cookie, call: impl FnOnce(&RuleConfig<'_>) -> T) -> T {
        const CHECKED: &str = "it was checked when it was read";
        let code = &mut vec![0; MAX_CODE];
        let pattern = Pattern::parse(&self.pattern, code).expect(CHECKED);
        let all = self.attributes.iter().flatten().map(OwnedAttribute::get);
        let buffer = &mut vec![0; Attributes::encoded_size(all.clone())];
        let mut options = PublishOptions::default();
        options.is_reliable = self.is_reliable;
        let mut it = RuleConfig::new(&pattern, self.limits);
        (it.name, it.sources, it.heartbeat) = (&self.name, &self.sources, self.heartbeat);
        it.condition = Filter::from_code(&self.condition).expect(CHECKED);
        it.attributes = Attributes::encode(all, buffer).expect(CHECKED);
        it.publish = self.attributes.is_some().then_some(options);
        it.deliver = self.call.is_some().then_some(cookie);
        (it.timing, it.feedback) = (self.timing, self.feedback);
        it.session = self.session.get();
        call(&it)
    }
}

fn pattern(item: &Item<'_>) -> Outcome<String> {
    let trimmed = text(item, "a(x = 1) THEN b(y = 2) WITHIN 5s")?;
    let source = item.get_ref().as_str().unwrap_or(trimmed).trim_end();
    let Err(error) = Pattern::parse(source, &mut vec![0; MAX_CODE]) else {
        return Ok(source.into());
    };
    let before: String = source.chars().take(error.column() - 1).collect();
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    let line = match source.contains('\n') {
        true => format!("line {}, ", before.split('\n').count()),
        false => String::new(),
    };
    Err(problem(item, format!("bad pattern, at its {line}column {column}: {}", error.message())))
}

fn published(item: &Item<'_>) -> Outcome<Option<Vec<OwnedAttribute>>> {
    match item.get_ref().as_bool() {
        Some(publishes) => Ok(publishes.then(Vec::new)),
        None => attributes(item).map(Some),
    }
}

fn sources(item: &Item<'_>) -> Outcome<String> {
    let name = |item| match text(item, "doors")? {
        "" => Err(problem(item, "the name is blank")),
        name => Ok(name),
    };
    Ok(one_or_more(item).iter().map(name).collect::<Outcome<Vec<_>>>()?.join(","))
}

fn limits(section: &Item<'_>, limits: &mut RuleLimits) -> Outcome<()> {
    let wrong = || problem(section, "expected a table, such as { keys = 1000 }");
    let table = section.get_ref().as_table().ok_or_else(wrong)?;
    crate::tables::check_keys(table, &RULE_LIMITS.map(|it| it.0))?;
    for (name, field) in RULE_LIMITS {
        let Some(item) = table.get(name) else { continue };
        let number = if name.ends_with("bytes") { size(item) } else { whole(item) };
        *field(limits) = number?.try_into().unwrap_or(u32::MAX);
    }
    Ok(())
}
