//! A client's part in scopes. Its attributes are its identity's, and its role says where it may be.

use super::definition::Definition;
use super::frame::Frame;
use super::refusal::RefusalCause;
use super::{Request, ScopeId, Scopes};
use crate::access::{Patterns, Warrant};
use crate::encoding::Reader;
use crate::notification::{Attributes, Text};
use crate::wire::{Fault, Name, read_content};

/// So a client's request takes no more than this of `limits.scope_bytes`.
const MOST_REQUEST_BYTES: usize = 4096;

impl Scopes<'_> {
    /// Makes a party that has just been opened a client. Without room for that, it may join nothing.
    pub(crate) fn hold_to(&mut self, party: usize, warrant: Warrant<'_>) {
        let fields = [warrant.attributes().0, warrant.join().list, warrant.identity()];
        // An owner decides by this name.
        self.parties[party].name = Name::new(Text(warrant.identity()));
        let member = &mut self.parties[party].member;
        member.is_client = true;
        member.warrant = self.heap.write(&|to| fields.iter().for_each(|it| to.prefixed(it)));
    }

    pub(super) fn is_client(&self, party: usize) -> bool {
        self.parties[party].member.is_client
    }

    /// A party's request, with what is known of a client in the place of what it says.
    pub(super) fn warranted<'a>(&'a self, party: usize, mut request: Request<'a>) -> Request<'a> {
        if self.is_client(party) {
            let mut reader =
                Reader(self.parties[party].member.warrant.as_deref().unwrap_or_default());
            let [attributes, list, identity] =
                [(); 3].map(|()| reader.prefixed().unwrap_or_default());
            request.attributes = Attributes(attributes);
            request.joinable = Some(Patterns { list, identity });
        }
        request
    }

    /// Looks at a client's frame. Gives whether `handle_frame` may have it, and whether its role
    /// forbids some of it.
    pub(crate) fn screen_frame(
        &mut self,
        party: usize,
        content: &[u8],
        warrant: Warrant<'_>,
    ) -> Result<(bool, bool), Fault> {
        Ok(match read_content(content)? {
            Frame::Request { request, .. } if request.len() <= MOST_REQUEST_BYTES => {
                Request::check(request).ok_or(Fault::Malformed)?;
                let mut paths = Request::read(Some(request)).paths();
                (true, !paths.all(|path: Text<'_>| warrant.join().reaches(path.0)))
            }
            Frame::Claim { definition, .. } => {
                let can_apply = Definition::check(definition).ok_or(Fault::Malformed)?;
                let it = Definition::read(if can_apply {
                    definition
                } else {
                    Definition::stub(definition)
                });
                // A mapping could turn what it may publish or receive into anything else.
                let maps =
                    !(it.entering.0.is_empty() && it.leaving.0.is_empty() && it.attach.is_empty());
                let may = warrant.create().contains(it.path.0) && (!maps || warrant.may_manage());
                if !may {
                    self.is_at_work = true;
                    self.parties[party].overflowed =
                        Some((ScopeId::of_text(it.path), RefusalCause::Forbidden));
                    self.tell(party);
                }
                (may, !may)
            }
            // These count only for its own claims, and for what it was asked.
            Frame::Disclaim { .. } | Frame::Answer { .. } | Frame::Repeat => (true, false),
            _ => return Err(Fault::Forbidden),
        })
    }
}
