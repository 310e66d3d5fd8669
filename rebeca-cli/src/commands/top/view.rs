//! What is being looked at, and what each key does to that.

use rebeca_core::BrokerId;
use rebeca_host::survey::{Survey, Surveyor};
use termion::event::Key;

use super::detail;
use super::overview::{self, Choice, Order};
use super::sheet::{Line, Tone};
use crate::message::printable;

/// Where the user is in a list of lines.
#[derive(Clone, Copy, Default)]
struct Cursor {
    line: usize,
    /// The first line that is on the screen.
    top: usize,
    /// The cursor stays with this broker when rows move.
    broker: Option<BrokerId>,
}

#[derive(Default)]
pub(super) struct View {
    choice: Choice,
    shows_links: bool,
    is_typing: bool,
    cursor: Cursor,
    /// The brokers whose details were opened, each with the cursor that was left for it.
    opened: Vec<(BrokerId, Cursor)>,
    max_filters: usize,
    /// As of the last picture: each line's broker, and how many lines were on the screen.
    brokers: Vec<Option<BrokerId>>,
    page: usize,
}

/// The lines between the first and the last of the screen.
pub(super) struct Picture {
    pub(super) lines: Vec<Line>,
    pub(super) selected: Option<usize>,
    /// The cursor's line from 1, and the number of lines, unless all are on the screen.
    pub(super) position: Option<(usize, usize)>,
}

impl View {
    pub(super) fn new(max_filters: usize) -> Self {
        Self { max_filters, ..Self::default() }
    }

    pub(super) fn open(&mut self, id: BrokerId) {
        self.opened.push((id, std::mem::take(&mut self.cursor)));
    }

    fn focus(&self) -> Option<BrokerId> {
        self.opened.last().map(|it| it.0)
    }

    /// Has filters and scopes asked for only while they are looked at. True if that has changed.
    pub(super) fn aim(&self, surveyor: &mut Surveyor) -> bool {
        let (options, focus) = (&mut surveyor.options, self.focus());
        let is_changed = std::mem::replace(&mut options.focus, focus) != focus;
        options.max_filters = if focus.is_some() { self.max_filters } else { 0 };
        options.has_scopes = focus.is_some();
        focus.filter(|_| is_changed).into_iter().for_each(|id| surveyor.refresh_one(id));
        is_changed
    }

    fn lines(&self, survey: &Survey, width: usize) -> Vec<Line> {
        match self.focus().map(|id| (id, survey.place(id))) {
            Some((_, Some(place))) => detail::lines(survey, &survey.stations[place], width),
            Some((id, None)) => {
                vec![Line::new(format!("The broker {id} has gone."), Tone::Trouble)]
            }
            None if self.shows_links => overview::links(survey, &self.choice, width),
            None => overview::brokers(survey, &self.choice, width),
        }
    }

    /// All of it, at any width.
    pub(super) fn plain(&self, survey: &Survey) -> Vec<Line> {
        let lines = self.lines(survey, usize::MAX);
        if self.focus().is_some() {
            return lines;
        }
        let (gap, links) =
            (vec![Line::default()], overview::links(survey, &self.choice, usize::MAX));
        let links = if links.len() > 1 { [gap.clone(), links].concat() } else { Vec::new() };
        [vec![overview::summary(survey)], gap, lines, links].concat()
    }

    pub(super) fn picture(&mut self, survey: &Survey, width: usize, height: usize) -> Picture {
        let mut lines = self.lines(survey, width);
        // The heading of a list stays in place.
        let heading =
            Vec::from_iter(lines.drain(..usize::from(self.focus().is_none() && height > 1)));
        self.page = height - heading.len();
        self.brokers = lines.iter().map(|it| it.broker).collect();
        let cursor = &mut self.cursor;
        let same = (0..lines.len())
            .filter(|&at| cursor.broker.is_some() && lines[at].broker == cursor.broker);
        let same = same.min_by_key(|at| at.abs_diff(cursor.line));
        cursor.line = same.unwrap_or(cursor.line).min(lines.len().saturating_sub(1));
        cursor.top = cursor.top.min(cursor.line).min(lines.len().saturating_sub(self.page));
        cursor.top = cursor.top.max((cursor.line + 1).saturating_sub(self.page.max(1)));
        Picture {
            selected: (!lines.is_empty()).then_some(heading.len() + cursor.line - cursor.top),
            position: (lines.len() > self.page).then_some((cursor.line + 1, lines.len())),
            lines: heading
                .into_iter()
                .chain(lines.into_iter().skip(cursor.top).take(self.page))
                .collect(),
        }
    }

    /// The keys that do something now, the most needed first.
    pub(super) fn keys(&self) -> Vec<String> {
        let search = printable(&self.choice.search);
        if self.is_typing {
            return vec![format!("find: {search}_"), "enter done".into(), "esc all".into()];
        } else if self.focus().is_some() {
            return ["q quit", "esc back", "↑↓ move", "enter follow"].map(String::from).into();
        }
        let order = match self.choice.order {
            Order::Tree => "tree",
            Order::Traffic => "traffic",
            Order::Queued => "queued",
            Order::Missed => "missed",
        };
        vec![
            "q quit".into(),
            "enter details".into(),
            format!("tab {}", if self.shows_links { "brokers" } else { "links" }),
            format!("s order: {order}"),
            if search.is_empty() { "/ find".into() } else { format!("/ only: {search}") },
            format!("l {} leaves", if self.choice.hides_leaves { "show" } else { "hide" }),
            "↑↓ move".into(),
        ]
    }

    /// False for a key that ends the command.
    pub(super) fn handle(&mut self, key: Key) -> bool {
        let (line, is_list) = (self.cursor.line, self.focus().is_none());
        match key {
            Key::Ctrl('c') => return false,
            key if self.is_typing => self.handle_typing(key),
            Key::Char('q' | 'Q') => return false,
            Key::Up | Key::Char('k') => self.move_to(line.saturating_sub(1)),
            Key::Down | Key::Char('j') => self.move_to(line + 1),
            Key::PageUp => self.move_to(line.saturating_sub(self.page)),
            Key::PageDown | Key::Char(' ') => self.move_to(line + self.page),
            Key::Home | Key::Char('g') => self.move_to(0),
            Key::End | Key::Char('G') => self.move_to(usize::MAX),
            Key::Char('\n') | Key::Right => {
                self.brokers.get(line).copied().flatten().into_iter().for_each(|id| self.open(id));
            }
            Key::Esc | Key::Left | Key::Backspace => match self.opened.pop() {
                Some((_, cursor)) => self.cursor = cursor,
                None => self.choice.search.clear(),
            },
            Key::Char('\t') if is_list => {
                (self.shows_links, self.cursor) = (!self.shows_links, Cursor::default())
            }
            Key::Char('l') if is_list => self.choice.hides_leaves ^= true,
            Key::Char('/') if is_list => self.is_typing = true,
            Key::Char('s') if is_list => {
                self.cursor = Cursor::default();
                self.choice.order = match self.choice.order {
                    Order::Tree => Order::Traffic,
                    Order::Traffic => Order::Queued,
                    Order::Queued => Order::Missed,
                    Order::Missed => Order::Tree,
                }
            }
            _ => {}
        }
        true
    }

    fn handle_typing(&mut self, key: Key) {
        let search = &mut self.choice.search;
        match key {
            Key::Char('\n') => self.is_typing = false,
            Key::Esc => (self.is_typing, *search) = (false, String::new()),
            Key::Backspace => _ = search.pop(),
            Key::Char(letter) => search.extend(letter.to_lowercase()),
            _ => {}
        }
    }

    fn move_to(&mut self, line: usize) {
        self.cursor.line = line.min(self.brokers.len().saturating_sub(1));
        self.cursor.broker = self.brokers.get(self.cursor.line).copied().flatten();
    }
}
