//! Attributes and components that own their parts, as settings have to.

use rebeca_core::{Attribute, Component, Value};

use crate::tables::named;
use crate::{DeValue, Item, Outcome, problem};

#[derive(Clone, Debug, PartialEq, Eq)]
enum OwnedValue {
    Boolean(bool),
    Integer(i64),
    /// Its bits, so that it equals itself.
    Double(u64),
    Text(String),
    Bytes(Vec<u8>),
    Opaque,
}

/// A copy of an [`Attribute`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedAttribute {
    name: String,
    value: OwnedValue,
}

impl OwnedAttribute {
    /// Copies an attribute.
    pub fn new(attribute: Attribute<'_>) -> Self {
        let value = match attribute.value {
            Value::Boolean(it) => OwnedValue::Boolean(it),
            Value::Integer(it) => OwnedValue::Integer(it),
            Value::Double(it) => OwnedValue::Double(it.to_bits()),
            Value::Text(it) => OwnedValue::Text(it.to_string()),
            Value::Bytes(it) => OwnedValue::Bytes(it.to_vec()),
            _ => OwnedValue::Opaque,
        };
        Self { name: attribute.name.to_string(), value }
    }

    /// Lends it out.
    pub fn get(&self) -> Attribute<'_> {
        let value = match &self.value {
            OwnedValue::Boolean(it) => Value::Boolean(*it),
            OwnedValue::Integer(it) => Value::Integer(*it),
            OwnedValue::Double(bits) => Value::Double(f64::from_bits(*bits)),
            OwnedValue::Text(it) => it.as_str().into(),
            OwnedValue::Bytes(it) => Value::Bytes(it),
            OwnedValue::Opaque => Value::Opaque,
        };
        Attribute::new(&self.name, value)
    }
}

/// The attributes of a table, in the order in which they are written.
pub(crate) fn attributes(item: &Item<'_>) -> Outcome<Vec<OwnedAttribute>> {
    let attribute = |(name, item): (String, &Item<'_>)| {
        let value = match item.get_ref() {
            DeValue::Boolean(truth) => Some(Value::Boolean(*truth)),
            DeValue::Integer(it) => {
                i64::from_str_radix(it.as_str(), it.radix()).ok().map(Value::Integer)
            }
            DeValue::Float(it) => it.as_str().parse().ok().map(Value::Double),
            DeValue::String(text) => Some(text.as_ref().into()),
            _ => None,
        };
        value.map(|value| OwnedAttribute::new(Attribute::new(&name, value))).ok_or_else(|| {
            problem(item, "expected true, false, a number of 64 bits, or text in quotes")
        })
    };
    named(item, "{ site = \"north\" }")?.into_iter().map(attribute).collect()
}

/// A copy of a [`Component`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedComponent {
    attributes: Vec<OwnedAttribute>,
    scopes: Vec<String>,
}

impl OwnedComponent {
    /// Copies a component.
    pub fn new(component: &Component<'_>) -> Self {
        let attributes = component.attributes.iter().copied().map(OwnedAttribute::new);
        Self {
            attributes: attributes.filter(|it| it.value != OwnedValue::Opaque).collect(),
            scopes: component.scopes.iter().map(|&path| path.to_owned()).collect(),
        }
    }

    /// Lends it out.
    pub fn with<T>(&self, call: impl FnOnce(&Component<'_>) -> T) -> T {
        let attributes: Vec<_> = self.attributes.iter().map(OwnedAttribute::get).collect();
        let scopes: Vec<_> = self.scopes.iter().map(String::as_str).collect();
        call(&Component::new(&attributes, &scopes))
    }
}
