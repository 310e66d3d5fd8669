//! `rebeca sub --follow`: gives a subscription's parameters new values as lines come.

use std::path::PathBuf;

use rebeca_core::{Filter, SubscriptionId};
use rebeca_host::Handle;

use crate::filters;
use crate::input::Source;
use crate::message::{Error, Result};
use crate::progress::Progress;

const MAX_LINE: usize = 1 << 16;

#[derive(clap::Args)]
pub(crate) struct FollowOptions {
    /// Take new values for %0, %1 and so on from each line of this file, with no gap; - is stdin
    #[arg(long, value_name = "PATH", conflicts_with_all = ["filters", "holds"])]
    follow: Option<PathBuf>,
    /// With --follow: also draw what matches this filter here, so that a move within it is instant
    #[arg(long, value_name = "FILTER", requires = "follow")]
    ahead: Option<String>,
}

impl FollowOptions {
    pub(crate) fn is_on(&self) -> bool {
        self.follow.is_some()
    }

    /// Moves the subscription, from a thread of its own. The last values hold after the last line.
    pub(crate) fn start(
        &self,
        (node, id): (&Handle, SubscriptionId),
        (filter, parameters): (&str, &[String]),
        fail: impl FnOnce(Error) + Send + 'static,
    ) -> Result<()> {
        let Some(path) = self.follow.clone() else { return Ok(()) };
        let (node, filter, ahead) = (node.clone(), filter.to_owned(), self.ahead.clone());
        let follower = Follower { node, id, filter, ahead };
        follower.go_to(parameters)?;
        // Opening a named pipe waits for its writer.
        std::thread::spawn(move || {
            let source = Source::open(&path, MAX_LINE, &Progress::default());
            source.and_then(|source| follower.follow(source)).unwrap_or_else(fail);
        });
        Ok(())
    }
}

struct Follower {
    node: Handle,
    id: SubscriptionId,
    filter: String,
    ahead: Option<String>,
}

impl Follower {
    fn follow(&self, mut source: Source) -> Result<()> {
        while let Some(length) = source.line()? {
            let values = words(source.text(0..length)?)
                .ok_or_else(|| source.place(0).error("a quote is not closed"))?;
            if !values.is_empty() {
                self.go_to(&values).map_err(|error| source.place(0).error(error))?;
            }
            source.consume(length);
        }
        Ok(())
    }

    fn go_to(&self, values: &[String]) -> Result<()> {
        let code = filters::compile(&self.filter, values)?;
        let ahead = self.ahead.as_deref().map(|text| filters::compile(text, values)).transpose()?;
        let ahead = ahead.as_deref().map(Filter::from_code).transpose().map_err(Error::new)?;
        let filter = Filter::from_code(&code).map_err(Error::new)?;
        self.node.with(|broker| broker.resubscribe(self.id, filter, ahead))?.map_err(Error::new)
    }
}

/// Cuts a line at blanks. A word in quotes may hold some, and keeps the quotes, which make it text.
fn words(mut line: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    while let Some(first) = {
        line = line.trim_start();
        line.chars().next()
    } {
        let length = match first {
            '"' | '\'' => line[1..].find(first)? + 2,
            _ => line.find(char::is_whitespace).unwrap_or(line.len()),
        };
        words.push(line[..length].to_owned());
        line = &line[length..];
    }
    Some(words)
}
