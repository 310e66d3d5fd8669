//! Questions that any broker of the network answers about itself, and that travel over its links.
//!
//! Whoever asks gives the route, and asks for one page after the other. So no broker keeps anything
//! for a question but the letter itself, until its next link takes it. A letter may be lost, and the
//! asker then repeats it. `docs/wire-format.md` gives the bytes, and `rebeca-host` surveys a network.

mod letter;
mod losses;
mod mailbox;
mod pace;
mod page;
mod tag;

pub use letter::{Answer, MAX_LETTER, Outcome, Question, Topic};
pub(crate) use letter::{Letter, Sort};
pub(crate) use losses::{Loss, Losses};
pub(crate) use mailbox::Mailbox;
pub(crate) use pace::Pace;
pub(crate) use page::Page;
pub use page::{Field, Fields};
pub use tag::{Obstacle, Section, TABLES, Tag};
