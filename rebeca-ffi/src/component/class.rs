//! What a component's author declares.

use core::ffi::{c_char, c_void};

use rebeca_core::Duration;
use rebeca_core::component::{
    Class, ClassScope, Expression, Field, FieldKind, Handler, Port, PortKind, Space,
};

use super::occasion::{TRIGGERS, rebeca_handler_fn};
use super::running::callee;
use super::table::{growing, list};
use crate::argument;
use crate::argument::string_or_empty as text;
use crate::status::*;

/// A `bool`.
pub const REBECA_FIELD_BOOLEAN: u32 = 1;
/// An integer of 1, 2, 4 or 8 bytes.
pub const REBECA_FIELD_SIGNED: u32 = 2;
/// The same without a sign.
pub const REBECA_FIELD_UNSIGNED: u32 = 3;
/// A `float` or a `double`.
pub const REBECA_FIELD_REAL: u32 = 4;
/// An array of `char`, which holds UTF-8 and a zero byte.
pub const REBECA_FIELD_TEXT: u32 = 5;
/// Anything else, which travels as exactly its bytes.
pub const REBECA_FIELD_BYTES: u32 = 6;

/// A member of a component's struct. `REBECA_FIELD` makes one.
#[repr(C)]
pub struct rebeca_field_t {
    /// What ports and settings call it.
    pub name: *const c_char,
    /// One of the `REBECA_FIELD_` values.
    pub kind: u32,
    /// From the start of the struct.
    pub offset: usize,
    /// In bytes.
    pub length: usize,
}

/// Notifications fill its fields.
pub const REBECA_PORT_IN: u32 = 1;
/// Its fields are published when handlers have changed them.
pub const REBECA_PORT_OUT: u32 = 2;
/// The attributes of the component's scopes fill its fields, whenever those change.
pub const REBECA_PORT_CONTEXT: u32 = 3;

/// An out-port publishes after the handlers of each port, timer and call, changed or not.
pub const REBECA_PORT_PUBLISH_ALWAYS: u32 = 1;

/// Fields that are received or published together. Here and in all tables for components, a text may be
/// NULL for none, and a list of names has commas between them.
#[repr(C)]
pub struct rebeca_port_t {
    /// The struct's sizeof.
    pub size: u32,
    /// One of the `REBECA_PORT_` values.
    pub kind: u32,
    /// For an out-port, `REBECA_PORT_PUBLISH_ALWAYS`.
    pub flags: u32,
    /// What handlers and deployments call it.
    pub name: *const c_char,
    /// Each is the name of a field, or `attribute = field`.
    pub attributes: *const c_char,
    /// What it receives or publishes, in the names of its attributes.
    pub filter: *const c_char,
    /// The fields that `%0`, `%1` and so on stand for in the filter, which follows them.
    pub parameters: *const c_char,
    /// A text field that prevails over `filter` while it holds a valid one.
    pub filter_field: *const c_char,
}

/// A port's handler is called only if the values differ from the port's last ones.
pub const REBECA_HANDLER_ON_CHANGE: u32 = 1;

/// A function of a component, and when it is called.
#[repr(C)]
pub struct rebeca_handler_t {
    /// The struct's sizeof.
    pub size: u32,
    /// One of the `REBECA_ON_` values.
    pub on: u32,
    /// `REBECA_HANDLER_ON_CHANGE`.
    pub flags: u32,
    /// Higher ones run first, and equal ones as they are listed.
    pub priority: i32,
    /// For a timer.
    pub period_ms: u32,
    /// An unsigned field in the place of `period_ms`. While it is 0, the timer rests.
    pub period_field: *const c_char,
    /// For `REBECA_ON_PORT`. An out-port's handlers are called after it has published.
    pub ports: *const c_char,
    /// The function.
    pub call: rebeca_handler_fn,
    /// It finds this in its occasion.
    pub user: *mut c_void,
}

/// The scope that each component of a class owns while it is active.
#[repr(C)]
pub struct rebeca_class_scope_t {
    /// The struct's sizeof.
    pub size: u32,
    /// Its path, unless the deployment gives another. For one of `subscopes`, its name.
    pub name: *const c_char,
    /// Which components may be members, beside those that the deployment puts into it.
    pub selector: *const c_char,
    /// Which notifications may enter, beside those of the deployment's connections.
    pub r#in: *const c_char,
    /// Which may leave.
    pub out: *const c_char,
    /// The fields that `%0`, `%1` and so on stand for in these three.
    pub parameters: *const c_char,
    /// A text field that prevails over `selector` while it holds a valid filter.
    pub selector_field: *const c_char,
    /// The same for `in`.
    pub in_field: *const c_char,
    /// The same for `out`.
    pub out_field: *const c_char,
    /// The scope's attributes, written as those of a port. They follow their fields.
    pub attributes: *const c_char,
    /// A member that has this attribute is put into the subscope that its value names.
    pub group_by: *const c_char,
    /// The class of those subscopes' owners, if they are to do anything.
    pub group_class: *const c_char,
    /// The classes of components that are created with it, each of which owns a subscope.
    pub subscopes: *const c_char,
}

/// A kind of component: a struct, and what the container does with it.
#[repr(C)]
pub struct rebeca_class_t {
    /// The struct's sizeof.
    pub size: u32,
    /// What deployments call it.
    pub name: *const c_char,
    /// The sizeof of the component's struct. One that the container makes is aligned to 16 bytes.
    pub state_bytes: usize,
    /// The members that the container may read and write, and that an abort restores.
    pub fields: *const rebeca_field_t,
    /// How many.
    pub field_count: usize,
    /// Out-ports publish in this order.
    pub ports: *const rebeca_port_t,
    /// At most 256.
    pub port_count: usize,
    /// At most 64 of them are timers.
    pub handlers: *const rebeca_handler_t,
    /// How many.
    pub handler_count: usize,
    /// NULL if it owns none.
    pub scope: *const rebeca_class_scope_t,
}

growing!(rebeca_port_t: filter_field, rebeca_handler_t: user);
growing!(rebeca_class_scope_t: subscopes, rebeca_class_t: scope);

fn out_of_range(what: &'static str) -> Failure {
    Failure::new(REBECA_INVALID, format_args!("`{what}` is out of its range"))
}

impl rebeca_field_t {
    unsafe fn read(&self) -> Outcome<Field<'static>> {
        use FieldKind::*;
        let kind = [Boolean, Signed, Unsigned, Real, Text, Bytes]
            .get(self.kind.wrapping_sub(1) as usize)
            .copied();
        Ok(Field {
            name: unsafe { argument::string(self.name, "field.name") }?,
            kind: kind.ok_or_else(|| out_of_range("field.kind"))?,
            offset: self.offset,
            length: self.length,
        })
    }
}

unsafe fn expression(given: *const c_char, field: *const c_char) -> Outcome<Expression<'static>> {
    unsafe {
        Ok(Expression { text: text(given, "a filter")?, field: text(field, "a filter's field")? })
    }
}

impl rebeca_port_t {
    unsafe fn read(&self, _: &mut Space<'static>) -> Outcome<Port<'static>> {
        argument::check_flags(self.flags, REBECA_PORT_PUBLISH_ALWAYS)?;
        let kind = match (self.kind, self.flags) {
            (REBECA_PORT_IN, 0) => PortKind::In,
            (REBECA_PORT_OUT, 0) => PortKind::Out,
            (REBECA_PORT_OUT, _) => PortKind::OutAlways,
            (REBECA_PORT_CONTEXT, 0) => PortKind::Context,
            (_, 0) => return Err(out_of_range("port.kind")),
            _ => return Err(out_of_range("port.flags")),
        };
        unsafe {
            Ok(Port {
                name: argument::string(self.name, "port.name")?,
                kind,
                attributes: text(self.attributes, "port.attributes")?,
                filter: expression(self.filter, self.filter_field)?,
                parameters: text(self.parameters, "port.parameters")?,
            })
        }
    }
}

impl rebeca_handler_t {
    unsafe fn read(&self, _: &mut Space<'static>) -> Outcome<Handler<'static>> {
        argument::check_flags(self.flags, REBECA_HANDLER_ON_CHANGE)?;
        Ok(Handler {
            trigger: *TRIGGERS.get(self.on as usize).ok_or_else(|| out_of_range("handler.on"))?,
            ports: unsafe { text(self.ports, "handler.ports") }?,
            is_on_change: self.flags != 0,
            priority: self.priority,
            period: Duration::from_millis(self.period_ms),
            period_field: unsafe { text(self.period_field, "handler.period_field") }?,
            callee: callee(self.call, self.user)?,
        })
    }
}

impl rebeca_class_scope_t {
    unsafe fn read(&self, _: &mut Space<'static>) -> Outcome<ClassScope<'static>> {
        unsafe {
            Ok(ClassScope {
                name: text(self.name, "scope.name")?,
                filters: [
                    expression(self.selector, self.selector_field)?,
                    expression(self.r#in, self.in_field)?,
                    expression(self.out, self.out_field)?,
                ],
                parameters: text(self.parameters, "scope.parameters")?,
                attributes: text(self.attributes, "scope.attributes")?,
                group_by: text(self.group_by, "scope.group_by")?,
                group_class: text(self.group_class, "scope.group_class")?,
                subscopes: text(self.subscopes, "scope.subscopes")?,
            })
        }
    }
}

impl rebeca_class_t {
    pub(super) unsafe fn read(&self, space: &mut Space<'static>) -> Outcome<Class<'static>> {
        unsafe {
            let fields = argument::items(self.fields, self.field_count, "class.fields")?;
            let scope = (self.scope, usize::from(!self.scope.is_null()));
            Ok(Class {
                name: argument::string(self.name, "class.name")?,
                size: self.state_bytes,
                fields: space.list(fields, |_, field| field.read())?,
                ports: list(space, (self.ports, self.port_count), "port", rebeca_port_t::read)?,
                handlers: list(
                    space,
                    (self.handlers, self.handler_count),
                    "handler",
                    rebeca_handler_t::read,
                )?,
                scope: list(space, scope, "class.scope", rebeca_class_scope_t::read)?.first(),
            })
        }
    }
}
