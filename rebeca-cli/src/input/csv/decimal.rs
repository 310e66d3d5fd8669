//! Tells whether a file writes 1.5 or 1,5, and refuses to guess at 1.234.

use rebeca_core::Value;

use crate::message::quoted;
use crate::typing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Mark {
    Point,
    Comma,
}

const ADVICE: &str = "say --decimal point or --decimal comma, and cells with the other stay text";

enum Knowledge {
    /// No number has had a mark yet. This one is usual with the file's separator.
    Usual(Mark),
    /// From the file's first such number. One with the other mark is an error.
    Seen(Mark),
    /// From the user, or from commas being separators. A cell with the other mark is text.
    Certain(Mark),
}

/// Types the cells of one file.
pub(super) struct Decimals {
    knowledge: Knowledge,
    respelled: String,
}

impl Decimals {
    pub(super) fn new(stated: Option<Mark>, separator: u8) -> Self {
        let knowledge = match (stated, separator) {
            (Some(mark), _) => Knowledge::Certain(mark),
            (None, b',') => Knowledge::Certain(Mark::Point),
            (None, b';') => Knowledge::Usual(Mark::Comma),
            (None, _) => Knowledge::Usual(Mark::Point),
        };
        Self { knowledge, respelled: String::new() }
    }

    /// Looks at a whole row before its cells are typed, since one may settle another.
    pub(super) fn learn<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> Result<(), String> {
        let Knowledge::Usual(usual) = self.knowledge else { return Ok(()) };
        let mut doubtful = None;
        for cell in cells {
            match self.read(cell) {
                Some((_, Some(mark))) if mark == usual || !may_group_thousands(cell) => {
                    self.knowledge = Knowledge::Seen(mark);
                    return Ok(());
                }
                Some((_, Some(_))) => doubtful = doubtful.or(Some(cell)),
                _ => {}
            }
        }
        doubtful.map_or(Ok(()), |cell| {
            Err(format!("{} may be a fraction or thousands; {ADVICE}", quoted(cell)))
        })
    }

    /// The cell's boolean or number, or `None` if it is text.
    #[inline]
    pub(super) fn typed(&mut self, cell: &str) -> Result<Option<Value<'static>>, String> {
        if let Knowledge::Certain(Mark::Point) = self.knowledge {
            return Ok(typing::typed(cell));
        }
        match (self.read(cell), &self.knowledge) {
            (Some((_, Some(mark))), Knowledge::Certain(known)) if mark != *known => Ok(None),
            (Some((_, Some(mark))), Knowledge::Seen(known)) if mark != *known => Err(format!(
                "{} has another decimal mark than the numbers before it; {ADVICE}",
                quoted(cell)
            )),
            (read, _) => Ok(read.map(|(value, _)| value)),
        }
    }

    /// What the cell is if its point or comma is a decimal mark.
    fn read(&mut self, cell: &str) -> Option<(Value<'static>, Option<Mark>)> {
        if let Some(value) = typing::typed(cell) {
            return Some((value, cell.contains('.').then_some(Mark::Point)));
        }
        let (whole, fraction) = cell.split_once(',')?;
        self.respelled.clear();
        self.respelled.extend([whole, ".", fraction]);
        Some((typing::number(&self.respelled)?, Some(Mark::Comma)))
    }
}

fn may_group_thousands(number: &str) -> bool {
    number.trim_start_matches('-').split_once(['.', ',']).is_some_and(|(whole, rest)| {
        let three_digits = rest.len() == 3 && rest.bytes().all(|byte| byte.is_ascii_digit());
        (1..=3).contains(&whole.len()) && whole != "0" && three_digits
    })
}
