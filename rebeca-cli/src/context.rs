//! The vocabulary of a command, and the units that it uses.

use std::fmt::Display;
use std::path::PathBuf;

use rebeca_core::Limits;
use rebeca_host::Vocabulary;

use crate::message::{Error, Result, quoted};

/// The options of the commands that publish or subscribe.
#[derive(clap::Args)]
pub(crate) struct ContextOptions {
    /// The unit or currency that an attribute has for this command, as in temp=degC or price=USD
    #[arg(long, value_name = "NAME=UNIT")]
    unit: Vec<String>,
    /// A file of synonyms, units and rates
    #[arg(long, value_name = "FILE")]
    vocabulary: Option<PathBuf>,
}

impl ContextOptions {
    pub(crate) fn load(&self, limits: &Limits) -> Result<Vocabulary> {
        let loaded = self.vocabulary.as_deref().map(|path| Vocabulary::load(path, limits));
        let mut vocabulary = loaded.transpose().map_err(Error::new)?.unwrap_or_default();
        for text in &self.unit {
            let wrong =
                |what: &dyn Display| Error::new(format_args!("--unit {}: {what}", quoted(text)));
            let (name, unit) =
                text.split_once('=').ok_or_else(|| wrong(&"write NAME=UNIT, as in temp=degC"))?;
            vocabulary.use_unit(name.trim(), unit.trim(), limits).map_err(|error| wrong(&error))?;
        }
        Ok(vocabulary)
    }
}
