//! Plugging and unplugging at run time.

use core::fmt;

use super::{Broker, LimitReached};
use crate::limits::Limit;
use crate::link::LinkId;
use crate::pipeline::Plugin;

/// Why a plugin was not plugged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlugError {
    /// `limits.plugins` is reached.
    Full,
    /// Another one has its name.
    NameTaken,
}

impl fmt::Display for PlugError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => LimitReached(Limit::Plugins).fmt(f),
            Self::NameTaken => f.write_str("a plugin of that name is plugged already"),
        }
    }
}

impl core::error::Error for PlugError {}

impl<'m> Broker<'m> {
    /// Plugs a plugin behind those that are there.
    pub fn plug(&mut self, plugin: &'m mut dyn Plugin) -> Result<(), PlugError> {
        if self.pipeline.position(plugin.name()).is_some() {
            return Err(PlugError::NameTaken);
        }
        let plugin = self.pipeline.plug(plugin).ok_or(PlugError::Full)?;
        for slot in self.greeted.iter() {
            plugin.link_up(LinkId { slot: slot as u32, serial: self.links[slot].serial });
        }
        Ok(())
    }

    /// Unplugs the plugin of this name, and gives it back.
    pub fn unplug(&mut self, name: &str) -> Option<&'m mut dyn Plugin> {
        self.pipeline.unplug(name)
    }
}
