//! Runs a file's rows through a detector, in the rows' own time.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use rebeca_core::pattern::{Concern, Detector, RuleConfig};

use crate::input::{Next, Row, Rows};
use crate::interrupt::Interrupt;
use crate::json_form::Meta;
use crate::message::{Error, Result, quoted};
use crate::output::Output;
use crate::progress::Progress;
use crate::row_time::TimeOptions;

pub(crate) struct Detection<'a> {
    pub(crate) time: &'a TimeOptions,
    pub(crate) has_delay: bool,
    pub(crate) prints: bool,
    pub(crate) meta: bool,
    pub(crate) interrupt: &'a Interrupt,
    pub(crate) progress: &'a Progress,
}

impl Detection<'_> {
    /// Gives the number of results. What has to be reported goes to stderr at the end.
    pub(crate) fn run(
        &self,
        mut config: RuleConfig<'_>,
        mut rows: Rows,
        output: &mut Output<impl Write>,
    ) -> Result<u64> {
        let needed = Detector::bytes_needed(&config).map_err(Error::new)?;
        let mut memory = Vec::<u8>::new();
        memory.try_reserve_exact(needed).map_err(|_| {
            Error::new(format_args!(
                "cannot reserve {} MiB of address space: lower a --limit",
                needed >> 20
            ))
        })?;
        let (mut first, mut columns) = (None, Vec::new());
        self.each_row(&mut rows, output, |row, _| {
            let meta = row.meta()?;
            let name = self.time.name(row.attributes, &meta, config.pattern.measures_time());
            first = Some((self.time_of(row, &meta, name.as_deref(), 0)?, name));
            columns.extend(row.attributes.iter().map(|it| it.name.to_string()));
            Ok(false)
        })?;
        let Some((start, name)) = &first else { return Ok(0) };
        let (start, name) = (*start, name.as_deref());
        rows.put_back();
        if !self.has_delay {
            config.timing.delay = name.map_or(Duration::ZERO, |_| Duration::MAX).into();
        }
        let mut detector =
            Detector::new(memory.spare_capacity_mut(), &config, start).map_err(Error::new)?;
        let mut seen = 0;
        let mut unseen =
            BTreeSet::from_iter(config.pattern.attribute_names().map(|it| it.as_str()));
        let outcome = self.each_row(&mut rows, output, |row, output| {
            let (attributes, meta) = (row.attributes, row.meta()?);
            let (time, publisher) = (self.time_of(row, &meta, name, seen)?, publisher(&meta));
            seen += 1;
            unseen.retain(|name| attributes.get(name).is_none());
            self.progress.set_rows(seen);
            detector.set_time(time);
            while !detector.push(attributes, time, publisher) {
                self.print(&mut detector, output)?;
            }
            self.print(&mut detector, output).map(|()| true)
        });
        if outcome.is_ok() && !self.interrupt.requested() {
            detector.finish();
            self.print(&mut detector, output)?;
        }
        let warn = self.progress.warner();
        unseen.iter().filter(|_| outcome.is_ok()).for_each(|name| warn(lack(name, &columns)));
        for &concern in Concern::ALL {
            match detector.count(concern) {
                0 => {}
                1 => warn(Error::new(concern.message())),
                count => warn(Error::new(format_args!("{} ({count} times)", concern.message()))),
            }
        }
        outcome.map(|()| detector.results())
    }

    /// Without the `name` of an attribute, it is the row's `number`.
    fn time_of(&self, row: &Row<'_>, meta: &Meta, name: Option<&str>, number: u64) -> Result<i64> {
        let time =
            name.map_or(Ok(number as i64), |name| self.time.read(row.attributes, meta, name));
        time.map_err(|what| row.place.error(what))
    }

    /// Until `visit` says false.
    fn each_row<W: Write>(
        &self,
        rows: &mut Rows,
        output: &mut Output<W>,
        mut visit: impl FnMut(&Row<'_>, &mut Output<W>) -> Result<bool>,
    ) -> Result<()> {
        while !self.interrupt.requested() && !output.is_closed() {
            match rows.poll()? {
                Next::Row(row) if visit(&row, output)? => {}
                Next::Row(_) | Next::End => break,
                Next::Pending => {
                    output.flush()?;
                    if !output.is_closed() {
                        rows.wait(Duration::MAX);
                    }
                }
            }
        }
        Ok(())
    }

    fn print(&self, detector: &mut Detector<'_>, output: &mut Output<impl Write>) -> Result<()> {
        while let Some(result) = detector.poll_result() {
            match (self.prints && !output.is_closed() && !self.interrupt.requested(), self.meta) {
                (true, true) => output.with_time(result.attributes, result.time)?,
                (true, false) => output.notification(result.attributes, &[])?,
                (false, _) => {}
            }
            detector.complete_result();
        }
        Ok(())
    }
}

/// A misspelled name gives no error, and under `NOT` it even gives results.
fn lack(name: &str, columns: &[String]) -> Error {
    let like = columns.iter().find(|it| it.trim().eq_ignore_ascii_case(name));
    let hint = like.map_or(String::new(), |it| format!(", but there is {}", quoted(it)));
    Error::new(format_args!("no row has the attribute {}{hint}", quoted(name)))
}

/// The one that a row's id names. Rows without one have the same.
fn publisher(meta: &Meta) -> u64 {
    let id = meta.id.as_deref().and_then(|id| crate::qos::notification_id(id).ok());
    id.map_or(0, |id| id.origin.0)
}
