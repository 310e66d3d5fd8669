//! What an administrator declares, as static tables.

use core::ffi::{c_char, c_void};
use core::ptr::NonNull;

use rebeca_core::component::{
    Deployment, Flow, Lent, NoRoom, Placement, ScopePlacement, Space, pairs,
};

use super::class::rebeca_class_t;
use super::problem::rebeca_problem_fn;
use super::table::{attributes, growing, list};
use crate::argument;
use crate::argument::string_or_empty as text;
use crate::status::*;
use crate::value::rebeca_attribute_t;

/// One component of a deployment.
#[repr(C)]
pub struct rebeca_instance_t {
    /// The struct's sizeof.
    pub size: u32,
    /// No other in the network should have it. It has no space, and none of `. / , ? *`.
    pub name: *const c_char,
    /// The name of its class.
    pub class_name: *const c_char,
    /// Where it runs.
    pub node: *const c_char,
    /// Its struct, with its defaults. With NULL the container makes one.
    pub state: *mut c_void,
    /// What the scopes' selectors test.
    pub attributes: *const rebeca_attribute_t,
    /// How many.
    pub attribute_count: usize,
    /// The paths of the scopes that it is put into.
    pub scopes: *const *const c_char,
    /// How many.
    pub scope_count: usize,
}

/// One scope of a deployment. What it gives prevails over the texts in the class of its owner.
#[repr(C)]
pub struct rebeca_placed_scope_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Its superscopes' names and its own, joined by `/`.
    pub path: *const c_char,
    /// The component whose scope it is. With none, the container owns it.
    pub owner: *const c_char,
    /// Which container that is.
    pub node: *const c_char,
    /// As in `rebeca_class_scope_t`.
    pub selector: *const c_char,
    /// The same.
    pub r#in: *const c_char,
    /// The same.
    pub out: *const c_char,
    /// The same.
    pub group_by: *const c_char,
    /// The same.
    pub group_class: *const c_char,
    /// Its attributes, beside those that follow the owner's fields.
    pub attributes: *const rebeca_attribute_t,
    /// How many.
    pub attribute_count: usize,
}

/// With `to` alone a subscription, with `from` alone an advertisement, and with both a connection. An
/// in-port without any takes every notification that has its attributes.
#[repr(C)]
pub struct rebeca_flow_t {
    /// The struct's sizeof.
    pub size: u32,
    /// An out-port, as "component.port".
    pub from: *const c_char,
    /// An in-port.
    pub to: *const c_char,
    /// It holds beside the port's own, and has the names that the attributes travel by.
    pub filter: *const c_char,
    /// Attributes' names before and after, as "article = item, price = value".
    pub rename: *const c_char,
    /// Attributes that an advertisement adds.
    pub set: *const rebeca_attribute_t,
    /// How many.
    pub set_count: usize,
}

/// An application of components, of which a broker may run a part.
#[repr(C)]
pub struct rebeca_deployment_t {
    /// The struct's sizeof.
    pub size: u32,
    /// None are defined yet.
    pub flags: u32,
    /// How often the handlers of out-ports may run because of one event. By default 64.
    pub max_rounds: u32,
    /// How many components the container may create for subscopes. By default 256, or if bare 4.
    pub max_created: u32,
    /// The classes that the program has.
    pub classes: *const *const rebeca_class_t,
    /// How many.
    pub class_count: usize,
    /// Only the components and scopes with this node run here. With none, all do.
    pub node: *const c_char,
    /// For a hosted broker: the path of a TOML file, in the place of the next four lists.
    pub file: *const c_char,
    /// They are started in this order, and stopped in reverse.
    pub instances: *const rebeca_instance_t,
    /// At most 4,096 run here.
    pub instance_count: usize,
    /// Scopes, and changes to those that components own.
    pub scopes: *const rebeca_placed_scope_t,
    /// How many.
    pub scope_count: usize,
    /// Subscriptions, advertisements and connections.
    pub flows: *const rebeca_flow_t,
    /// How many.
    pub flow_count: usize,
    /// The first values of fields. Each name is a pattern such as "plant/?/oven.limit" or "*.limit".
    pub settings: *const rebeca_attribute_t,
    /// How many.
    pub setting_count: usize,
    /// For a bare broker: the container's memory, which may hold anything and lie at any address.
    pub memory: *mut c_void,
    /// In bytes.
    pub memory_bytes: usize,
    /// NULL, or is told of all that goes wrong later. Firmware is also told why a call has failed.
    pub on_problem: rebeca_problem_fn,
    /// Passed to `on_problem`.
    pub user: *mut c_void,
}

growing!(rebeca_instance_t: scope_count, rebeca_placed_scope_t: attribute_count);
growing!(rebeca_flow_t: set_count, rebeca_deployment_t: user);

impl rebeca_instance_t {
    unsafe fn read(&self, space: &mut Space<'static>) -> Outcome<Placement<'static>> {
        unsafe {
            let scopes = argument::items(self.scopes, self.scope_count, "instance.scopes")?;
            Ok(Placement {
                name: argument::string(self.name, "instance.name")?,
                class: argument::string(self.class_name, "instance.class_name")?,
                node: text(self.node, "instance.node")?,
                attributes: attributes(space, self.attributes, self.attribute_count)?,
                scopes: space.list(scopes, |_, &path| argument::string(path, "instance.scopes"))?,
                state: NonNull::new(self.state.cast()).map(|state| Lent::new(state)),
            })
        }
    }
}

impl rebeca_placed_scope_t {
    unsafe fn read(&self, space: &mut Space<'static>) -> Outcome<ScopePlacement<'static>> {
        unsafe {
            Ok(ScopePlacement {
                path: argument::string(self.path, "scope.path")?,
                owner: text(self.owner, "scope.owner")?,
                node: text(self.node, "scope.node")?,
                filters: [
                    text(self.selector, "scope.selector")?,
                    text(self.r#in, "scope.in")?,
                    text(self.out, "scope.out")?,
                ],
                attributes: attributes(space, self.attributes, self.attribute_count)?,
                group_by: text(self.group_by, "scope.group_by")?,
                group_class: text(self.group_class, "scope.group_class")?,
            })
        }
    }
}

impl rebeca_flow_t {
    unsafe fn read(&self, space: &mut Space<'static>) -> Outcome<Flow<'static>> {
        unsafe {
            Ok(Flow {
                from: text(self.from, "flow.from")?,
                to: text(self.to, "flow.to")?,
                filter: text(self.filter, "flow.filter")?,
                rename: space
                    .list(pairs(text(self.rename, "flow.rename")?), |_, it| Ok::<_, NoRoom>(it))?,
                set: attributes(space, self.set, self.set_count)?,
            })
        }
    }
}

impl rebeca_deployment_t {
    /// All but the file.
    pub(super) unsafe fn read(
        &self,
        space: &mut Space<'static>,
        is_bare: bool,
    ) -> Outcome<Deployment<'static>> {
        argument::check_flags(self.flags, 0)?;
        let or = |given, default| if given == 0 { default } else { given };
        unsafe {
            let classes = argument::items(self.classes, self.class_count, "deployment.classes")?;
            Ok(Deployment {
                classes: space.list(classes, |space, &it| {
                    argument::growing_input(it, "class")?.read(space)
                })?,
                node: text(self.node, "deployment.node")?,
                components: list(
                    space,
                    (self.instances, self.instance_count),
                    "instance",
                    rebeca_instance_t::read,
                )?,
                scopes: list(
                    space,
                    (self.scopes, self.scope_count),
                    "scope",
                    rebeca_placed_scope_t::read,
                )?,
                flows: list(space, (self.flows, self.flow_count), "flow", rebeca_flow_t::read)?,
                settings: attributes(space, self.settings, self.setting_count)?,
                max_rounds: or(self.max_rounds, 64),
                max_created: or(self.max_created, if is_bare { 4 } else { 256 }),
            })
        }
    }
}
