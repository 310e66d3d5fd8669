//! The struct of a coupling, which sessions and rules have a field for in every build.

/// How a session's subscriber is coupled to the transactions of those who publish. Each field takes the
/// constants of its name. A combination that makes no sense gives `REBECA_BAD_COUPLING`.
#[repr(C)]
pub struct rebeca_coupling_t {
    /// The struct's sizeof.
    pub size: u32,
    /// When it gets what was published independently in a transaction, its trigger.
    pub visibility: u32,
    /// The transaction in which it reacts.
    pub context: u32,
    /// What that reaction needs of the trigger, to commit.
    pub forward: u32,
    /// What the trigger needs of the reaction.
    pub backward: u32,
    /// From when a notification is not delivered again. By default it is atomic if there is a context,
    /// and else as for a session without a coupling.
    pub consumption: u32,
}
