//! Publishes the rows of a file as fast as the link takes them, for `pub` and `replay`.

use std::path::Path;
use std::time::Duration;

use rebeca_core::{Broker, PublishError};
use rebeca_host::Settings;

use crate::client::{self, GLANCE};
use crate::input::{InputOptions, Next, Row, Rows, SizeOption, is_stdin};
use crate::interrupt::Interrupt;
use crate::message::{Result, counted, say};
use crate::progress::Progress;
use crate::uplink::Uplink;
use crate::voice::Voice;

/// More than the uplink waits for its last confirmation.
pub(crate) const GRACE: Duration = Duration::from_secs(3);
/// Rows that are published between two looks at the socket.
const BATCH: usize = 2048;

/// What has come of a row. Unless it is done, it is given again.
pub(crate) enum Step {
    Done,
    LinkFull,
    /// It is due after this time.
    Early(Duration),
}

impl Step {
    pub(crate) fn of(
        published: std::result::Result<(), PublishError>,
        row: &Row<'_>,
    ) -> Result<Self> {
        match published {
            Ok(()) => Ok(Self::Done),
            Err(PublishError::Full | PublishError::Inactive) => Ok(Self::LinkFull),
            Err(error) => Err(row.place.error(error)),
        }
    }
}

/// Why a batch has ended.
enum Pause {
    /// The link has its turn, and may take this long for it.
    Turn(Duration),
    NoRow,
    End,
}

/// The settings of a leaf that publishes notifications of this size.
pub(crate) fn settings(command: &str, size: &SizeOption) -> Settings {
    let mut settings = client::settings(command);
    settings.limits.notification_bytes = size.max_size;
    settings.limits.outbox_bytes = settings.limits.outbox_bytes.max(2 * size.max_size);
    settings
}

/// Shows `check` a file's first row, so that the wrong file is refused without a broker. Stdin may be
/// silent for long, and then a missing broker is the more urgent news.
pub(crate) fn open(
    (path, options): (&Path, &InputOptions),
    interrupt: &Interrupt,
    progress: &Progress,
    check: impl FnOnce(&Row<'_>) -> Result<()>,
) -> Result<Rows> {
    let mut rows = Rows::open(path, options, interrupt, progress)?;
    while !is_stdin(path) && !interrupt.requested() {
        match rows.poll()? {
            Next::Pending => rows.wait(Duration::MAX),
            Next::Row(row) => {
                check(&row)?;
                rows.put_back();
                break;
            }
            Next::End => break,
        }
    }
    Ok(rows)
}

/// Gives each row to `publish`, and keeps the link and the lease alive meanwhile.
pub(crate) fn publish_rows(
    mut rows: Rows,
    (uplink, voice): (&mut Uplink, &mut Voice),
    interrupt: &Interrupt,
    progress: &Progress,
    mut publish: impl FnMut(&Row<'_>, &mut Voice, &mut Broker) -> Result<Step>,
) -> Result<()> {
    while !interrupt.requested() {
        let pause = uplink.batch(|broker| publish_batch(&mut rows, voice, broker, &mut publish))?;
        progress.set_rows(uplink.published());
        match pause {
            Pause::Turn(timeout) => uplink.turn(timeout)?,
            // New rows would only queue behind those that wait for the socket.
            Pause::NoRow if uplink.has_unsent()? => uplink.turn(GLANCE)?,
            Pause::NoRow => {
                rows.wait(voice.pause());
                uplink.turn(Duration::ZERO)?;
            }
            Pause::End => break,
        }
    }
    Ok(())
}

fn publish_batch(
    rows: &mut Rows,
    voice: &mut Voice,
    broker: &mut Broker,
    publish: &mut impl FnMut(&Row<'_>, &mut Voice, &mut Broker) -> Result<Step>,
) -> Result<Pause> {
    for _ in 0..BATCH {
        let row = match rows.poll()? {
            Next::Row(row) => row,
            Next::Pending => {
                voice.renew(broker);
                return Ok(Pause::NoRow);
            }
            Next::End => return Ok(Pause::End),
        };
        let timeout = match publish(&row, voice, broker)? {
            Step::Done => continue,
            Step::LinkFull => GLANCE,
            Step::Early(left) => {
                voice.renew(broker);
                left.min(voice.pause())
            }
        };
        rows.put_back();
        return Ok(Pause::Turn(timeout));
    }
    Ok(Pause::Turn(Duration::ZERO))
}

/// Waits for the broker to confirm what was `sent`, and says how far that has got unless all is well.
pub(crate) fn conclude(
    uplink: &mut Uplink,
    (sent, noun): (Result<()>, &str),
    interrupt: &Interrupt,
    progress: Progress,
) -> Result<()> {
    // What came before a bad row is flushed too.
    let outcome = uplink.flush(interrupt).and(sent);
    drop(progress);
    let extent = uplink.extent(noun);
    outcome.map_err(|error| error.followed_by(&extent))?;
    if interrupt.requested() {
        say(&format!("interrupted: {extent}"));
    } else if uplink.published() == 0 {
        say("published nothing: the input has no rows");
    }
    if let expired @ 1.. = uplink.expired()? {
        say(&format!("{} expired before leaving", counted(expired, "notification")));
    }
    Ok(())
}
