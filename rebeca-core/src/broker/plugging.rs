//! Plugging and unplugging at run time, and adding functions for filters.

use core::fmt;

use super::{Broker, LimitReached, SubscribeError};
use crate::delivery::SubscriptionId;
use crate::filter::MAX_ARGUMENTS;
use crate::limits::Limit;
use crate::link::{Destination, Link};
use crate::pipeline::{Function, Neighbor, Plugin, PluginCounters};

/// Why plugins or functions are as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlugError {
    /// `limits.plugins` is reached.
    Full,
    /// The name is empty.
    Name,
    /// Another one has its name.
    NameTaken,
    /// None has this name.
    NotFound,
    /// The broker cannot subscribe to the plugin's input.
    Input(SubscribeError),
    /// The function takes more than [`MAX_ARGUMENTS`].
    TooManyArguments,
    /// A subscription of this broker calls the function.
    InUse,
}

impl fmt::Display for PlugError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => LimitReached(Limit::Plugins).fmt(f),
            Self::Name => f.write_str("the name is empty"),
            Self::NameTaken => f.write_str("there is one of that name already"),
            Self::NotFound => f.write_str("there is none of that name"),
            Self::Input(error) => write!(f, "cannot subscribe to its input: {error}"),
            Self::TooManyArguments => {
                write!(f, "a function takes at most {MAX_ARGUMENTS} arguments")
            }
            Self::InUse => f.write_str("a subscription calls it: unsubscribe first"),
        }
    }
}

impl core::error::Error for PlugError {}

/// A plugin as it stands.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct PluginInfo<'a> {
    /// The plugin, which can be cast to `dyn Any` and from there to its type.
    pub plugin: &'a dyn Plugin,
    /// The subscription that stands for its [`input`](Plugin::input). It delivers nothing.
    pub input: Option<SubscriptionId>,
    /// What it has done.
    pub counters: PluginCounters,
}

impl fmt::Debug for PluginInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PluginInfo")
            .field("input", &self.input)
            .field("counters", &self.counters)
            .finish_non_exhaustive()
    }
}

pub(super) fn neighbor<'a>(link: &'a Link<'_>) -> Neighbor<'a> {
    Neighbor { id: link.peer.id, name: link.peer.name.text(), role: link.peer.role }
}

impl<'m> Broker<'m> {
    /// Plugs a plugin at the place that its [`order`](Plugin::order) says.
    pub fn plug(&mut self, plugin: &'m mut dyn Plugin) -> Result<(), PlugError> {
        let is_taken = self.pipeline.position(plugin.name()).is_some();
        self.check_room(plugin.name(), is_taken, self.pipeline.len() as usize)?;
        let input = plugin.input().map(|filter| self.attract(filter));
        let input = input.transpose().map_err(PlugError::Input)?.map(SubscriptionId::to_bits);
        let moment = &self.moment();
        self.pipeline.plug(plugin, input, |slot| neighbor(&self.links[slot]), moment);
        self.pass_inserted();
        Ok(())
    }

    /// Unplugs the plugin of this name, and gives it back. What it has deferred goes on as if it
    /// had been passed.
    pub fn unplug(&mut self, name: &str) -> Option<&'m mut dyn Plugin> {
        let (plugin, input) = self.pipeline.unplug(self.pipeline.position(name)?, &self.moment());
        if let Some(bits) = input {
            // The program may have ended it.
            let _ = self.unsubscribe(SubscriptionId::from_bits(bits));
        }
        self.is_relieved = true;
        self.settle();
        Some(plugin)
    }

    /// The plugins, from the nearest to the links.
    pub fn plugins(&self) -> impl Iterator<Item = PluginInfo<'_>> {
        self.pipeline.plugins().map(|(plugin, input, counters)| PluginInfo {
            plugin,
            input: input.map(SubscriptionId::from_bits),
            counters,
        })
    }

    /// The plugin of this name. It can be cast to `dyn Any`, and from there to its type.
    pub fn plugin(&mut self, name: &str) -> Option<&mut dyn Plugin> {
        self.pipeline.position(name).map(|at| self.pipeline.plugin_mut(at))
    }

    /// Wakes the plugin of this name now, and shows it what it has deferred.
    pub fn wake_plugin(&mut self, name: &str) -> Result<(), PlugError> {
        let at = self.pipeline.position(name).ok_or(PlugError::NotFound)?;
        self.pipeline.wake(at, &self.moment());
        self.is_relieved = true;
        self.settle();
        Ok(())
    }

    /// Adds a function that filters may call, those that are here already included.
    pub fn add_function(&mut self, function: &'m dyn Function) -> Result<(), PlugError> {
        let is_taken = self.functions().any(|other| other.name() == function.name());
        self.check_room(function.name(), is_taken, self.pipeline.functions.len())?;
        if function.arguments() > MAX_ARGUMENTS {
            return Err(PlugError::TooManyArguments);
        }
        self.routing.changed = true;
        self.pipeline.functions.push(function).map_err(|_| PlugError::Full)
    }

    /// Removes the function of this name. Neighbors' filters that call it become wider here.
    pub fn remove_function(&mut self, name: &str) -> Result<(), PlugError> {
        let at = self.functions().position(|function| function.name() == name);
        let at = at.ok_or(PlugError::NotFound)?;
        let entries = self.routing.table.entries();
        let mut own = (0..entries.end()).filter_map(|slot| entries.get(slot)).filter(|entry| {
            matches!(entry.destination, Destination::Queue(_)) && !entry.destination.is_route()
        });
        if own.any(|entry| entry.filter().calls().any(|call| call.name.0 == name.as_bytes())) {
            return Err(PlugError::InUse);
        }
        #[cfg(feature = "concepts")]
        if self.concepts.call(name) {
            return Err(PlugError::InUse);
        }
        self.pipeline.functions.remove(at);
        self.routing.changed = true;
        Ok(())
    }

    /// The functions that filters may call.
    pub fn functions(&self) -> impl Iterator<Item = &dyn Function> {
        self.pipeline.functions.iter().map(|&function| function as &dyn Function)
    }

    fn check_room(&self, name: &str, is_taken: bool, used: usize) -> Result<(), PlugError> {
        match name {
            "" => Err(PlugError::Name),
            _ if is_taken => Err(PlugError::NameTaken),
            _ if used == self.limits.plugins as usize => Err(PlugError::Full),
            _ => Ok(()),
        }
    }
}
