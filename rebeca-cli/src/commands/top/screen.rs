//! Holds the terminal: reads keys, keeps the survey going, and draws.

use std::io::{self, BufWriter};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::{Color, Modifier, Style};
use ratatui_core::terminal::Terminal;
use ratatui_termion::TermionBackend;
use rebeca_host::survey::{Survey, Surveyor};
use rebeca_host::{DialId, Handle};
use termion::event::Key;
use termion::input::TermRead;
use termion::raw::IntoRawMode;
use termion::screen::IntoAlternateScreen;
use unicode_width::UnicodeWidthStr;

use super::overview;
use super::sheet::{Line, Tone};
use super::view::View;
use crate::client::GLANCE;
use crate::ellipsis::shortened;
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, printable};
use crate::survey::failure;

/// While answers are awaited: how long a key may wait, and how long the picture.
const SLICE: Duration = Duration::from_millis(20);
const REDRAW: Duration = Duration::from_millis(300);

/// The network as it was last seen.
#[derive(Default)]
struct Sight {
    survey: Option<Survey>,
    /// Why there is no link now.
    trouble: Option<String>,
}

impl Sight {
    fn update(&mut self, node: &Handle, dial: DialId, surveyor: &Surveyor) {
        self.trouble =
            node.wait_connected(dial, Some(Duration::ZERO)).err().map(|it| it.to_string());
        let survey = surveyor.survey();
        if self.trouble.is_none() && survey.stations.len() > 1 {
            self.survey = Some(survey);
        }
    }
}

fn keys() -> Receiver<Key> {
    let (sender, keys) = mpsc::channel();
    std::thread::spawn(move || {
        // A sequence that is not known is no reason to stop.
        let is_readable =
            |key: &io::Result<Key>| !key.as_ref().is_err_and(|it| it.raw_os_error().is_some());
        io::stdin().keys().take_while(is_readable).flatten().try_for_each(|key| sender.send(key))
    });
    keys
}

pub(super) fn watch(
    node: &Handle,
    dial: DialId,
    mut surveyor: Surveyor,
    mut view: View,
    interval: Duration,
) -> Result<ExitCode> {
    let failed = |error| Error::new(format_args!("cannot use the terminal: {error}"));
    let interrupt = Interrupt::install(Duration::from_secs(2))?;
    let output =
        io::stdout().into_raw_mode().and_then(|it| it.into_alternate_screen()).map_err(failed)?;
    let backend = TermionBackend::new(BufWriter::with_capacity(1 << 16, output));
    let mut terminal = Terminal::new(backend).map_err(failed)?;
    let has_colors = std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    let (keys, mut sight, mut size) = (keys(), Sight::default(), None);
    let (mut asked, mut seen, mut is_awaiting) = (Instant::now(), Instant::now(), true);
    while !interrupt.requested() {
        if asked.elapsed() >= interval {
            surveyor.refresh();
            (asked, is_awaiting) = (Instant::now(), true);
        }
        let mut is_stale = false;
        if is_awaiting {
            is_awaiting = !surveyor.advance(Some(SLICE)).map_err(failure)?;
            is_stale = !is_awaiting || seen.max(asked).elapsed() >= REDRAW.min(interval / 2);
        }
        if is_stale {
            sight.update(node, dial, &surveyor);
            seen = Instant::now();
        }
        let pause = interval.saturating_sub(asked.elapsed()).min(GLANCE);
        match keys.recv_timeout(if is_awaiting || is_stale { Duration::ZERO } else { pause }) {
            Ok(key) if view.handle(key) => {
                is_awaiting |= view.aim(&mut surveyor);
                is_stale = true;
            }
            Err(RecvTimeoutError::Timeout) => {}
            _ => break,
        }
        let now = Some(terminal.size().map_err(failed)?);
        if std::mem::replace(&mut size, now) != now || is_stale {
            let draw = |frame: &mut ratatui_core::terminal::Frame<'_>| {
                draw(frame.buffer_mut(), &sight, &mut view, has_colors);
            };
            terminal.draw(draw).map_err(failed)?;
        }
    }
    Ok(interrupt.exit_code().unwrap_or(ExitCode::SUCCESS))
}

fn style(tone: Tone, has_colors: bool) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => Modifier::DIM.into(),
        Tone::Heading => (Modifier::BOLD | Modifier::UNDERLINED).into(),
        Tone::Warning if has_colors => Color::Yellow.into(),
        Tone::Trouble if has_colors => (Color::Red, Modifier::BOLD).into(),
        Tone::Warning | Tone::Trouble => Modifier::BOLD.into(),
    }
}

/// A line about the whole, the view, and a line of keys if there is room for that.
fn draw(buffer: &mut Buffer, sight: &Sight, view: &mut View, has_colors: bool) {
    let (width, height) = (usize::from(buffer.area.width), usize::from(buffer.area.height));
    let mut put = |row: usize, text: &str, style: Style| {
        if row < height {
            buffer.set_style(Rect::new(0, row as u16, width as u16, 1), style);
            buffer.set_stringn(0, row as u16, shortened(text, width), width, style);
        }
    };
    let first = match (&sight.trouble, &sight.survey) {
        (Some(why), _) => {
            Line::new(printable(&format!("No link, dialing again: {why}")), Tone::Trouble)
        }
        (None, Some(survey)) => overview::summary(survey),
        (None, None) => Line::new("Asking…", Tone::Plain),
    };
    put(0, &first.text, style(first.tone, has_colors).add_modifier(Modifier::BOLD));
    let Some(survey) = &sight.survey else { return };
    let has_keys = height > 5;
    let picture = view.picture(survey, width, height.saturating_sub(1 + usize::from(has_keys)));
    for (row, line) in picture.lines.iter().enumerate() {
        let tone = if sight.trouble.is_some() { Tone::Faint } else { line.tone };
        let marked =
            if picture.selected == Some(row) { Modifier::REVERSED } else { Modifier::empty() };
        put(1 + row, &line.text, style(tone, has_colors).add_modifier(marked));
    }
    if has_keys {
        let position = picture.position.map_or(String::new(), |(at, all)| format!("{at}/{all}"));
        let room = width.saturating_sub(position.len());
        let mut text = String::new();
        for key in view.keys() {
            if text.is_empty() || text.width() + key.width() < room {
                text += &format!("{key}   ");
            }
        }
        let text = shortened(text.trim_end(), room);
        let gap = " ".repeat(room.saturating_sub(text.width()));
        put(height - 1, &format!("{text}{gap}{position}"), style(Tone::Faint, has_colors));
    }
}
