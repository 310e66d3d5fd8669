//! Concepts: the vocabulary of a broker's program, and the units that it uses.

use core::ffi::{c_char, c_void};
use core::ops::RangeInclusive;
use core::ptr;

use rebeca_core::{Broker, Concept, ConceptError, ConceptFault, Conversion, Event};

use crate::argument::{self, Growing};
use crate::event::{REBECA_EVENT_CONCEPT_TROUBLE, rebeca_event_t};
use crate::handle::{Level, rebeca_t};
use crate::status::*;

const MOST_EXPECTED: usize = if cfg!(target_os = "none") { 8 } else { 256 };

pub(crate) fn status(fault: ConceptFault) -> rebeca_status_t {
    use ConceptFault::*;
    match fault {
        UnknownUnit | OtherDimension | BadNumber | BadBase | NoRate | OutOfRange => REBECA_BAD_UNIT,
        Full | TooManyConversions => REBECA_LIMIT_CONCEPTS,
        Outdated(_) => REBECA_OUTDATED,
        _ => REBECA_BAD_CONCEPT,
    }
}

impl From<ConceptError<'_>> for Failure {
    fn from(error: ConceptError<'_>) -> Self {
        Self::new(status(error.fault), error)
    }
}

impl rebeca_event_t {
    pub(crate) fn of_trouble(fault: ConceptFault, count: u64) -> Self {
        Self { reason: status(fault) as u32, count, ..Self::new(REBECA_EVENT_CONCEPT_TROUBLE) }
    }

    pub(crate) fn of_concepts(broker: &Broker<'_>, event: Event) -> Option<Self> {
        let error = broker.concept_trouble().filter(|_| matches!(event, Event::ConceptTrouble))?;
        Some(Self::of_trouble(error.fault, broker.unconverted()))
    }
}

unsafe fn optional<'a>(text: *const c_char, what: &'static str) -> Outcome<Option<&'a str>> {
    (!text.is_null()).then(|| unsafe { argument::string(text, what) }).transpose()
}

/// Has the broker's program publish the attribute `name` in a unit, and subscribe to it and get it in
/// that: "degC", "km/h", "USD" and so on. With NULL, the unit is that of its scopes again, or else that of
/// the concept.
///
/// This and the other calls that change the vocabulary need `limits.concept_bytes`. They move each
/// subscription whose filter they bear on, as `rebeca_resubscribe` does: see `rebeca_wait_in_force`. That
/// takes `limits.keys`, and for a while one more of `limits.subscriptions`, or gives `REBECA_OUTDATED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_use_unit(
    broker: *mut rebeca_t,
    name: *const c_char,
    unit: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe {
        let (name, unit) = (argument::string(name, "name")?, optional(unit, "unit")?);
        Level::of(broker)?.with(|broker| broker.use_unit(name, unit))
    })
}

/// An attribute whose values have a unit.
#[repr(C)]
pub struct rebeca_concept_t {
    /// The struct's sizeof.
    pub size: u32,
    /// The attribute's name.
    pub name: *const c_char,
    /// The unit of a value that states none, and of a program that has chosen none.
    pub unit: *const c_char,
    /// The attribute that states a value's unit, such as "currency". By default it is the name and ".unit".
    pub unit_attribute: *const c_char,
    /// The other units that publishers use; by default all of the dimension. Fewer make filters shorter.
    /// Values in the rest are converted too, but not filtered at their source.
    pub expected: *const *const c_char,
    /// At most 256, and in firmware 8.
    pub expected_count: usize,
}

unsafe impl Growing for rebeca_concept_t {
    const LEAST: usize = core::mem::offset_of!(Self, expected_count) + size_of::<usize>();
}

/// Defines a concept, or defines it anew.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_define_concept(
    broker: *mut rebeca_t,
    definition: *const rebeca_concept_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let given = argument::growing_input(definition, "definition")?;
        let mut units = [""; MOST_EXPECTED];
        let too_many = || Failure::new(REBECA_INVALID, "`definition.expected` has too many items");
        let units = units.get_mut(..given.expected_count).ok_or_else(too_many)?;
        let texts = argument::items(given.expected, given.expected_count, "definition.expected")?;
        for (unit, &text) in units.iter_mut().zip(texts) {
            *unit = argument::string(text, "definition.expected")?;
        }
        let name = argument::string(given.name, "definition.name")?;
        let mut concept = Concept::new(name, argument::string(given.unit, "definition.unit")?);
        concept.unit_attribute = optional(given.unit_attribute, "definition.unit_attribute")?;
        concept.expected = units;
        Level::of(broker)?.with(|broker| broker.define_concept(&concept))
    })
}

/// Has an attribute called `synonym` count as one called `name`, under which it is delivered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_synonym(
    broker: *mut rebeca_t,
    name: *const c_char,
    synonym: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe {
        let (name, synonym) =
            (argument::string(name, "name")?, argument::string(synonym, "synonym")?);
        Level::of(broker)?.with(|broker| broker.add_synonym(name, synonym))
    })
}

/// Has `synonym`, as a value of the attribute `name`, count as `term`. Both are paths, as types are. With
/// "type", "vehicle/car" and "auto", a filter for vehicles gets "auto/taxi" as "vehicle/car/taxi".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_term(
    broker: *mut rebeca_t,
    name: *const c_char,
    term: *const c_char,
    synonym: *const c_char,
) -> rebeca_status_t {
    call(|| unsafe {
        let (name, term) = (argument::string(name, "name")?, argument::string(term, "term")?);
        let synonym = argument::string(synonym, "synonym")?;
        Level::of(broker)?.with(|broker| broker.add_term(name, term, synonym))
    })
}

/// Defines a unit in which a value is `value * scale + offset` of `base`, or gives it other numbers. With
/// NULL for the base it starts a dimension, and the numbers do not count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_define_unit(
    broker: *mut rebeca_t,
    name: *const c_char,
    base: *const c_char,
    scale: f64,
    offset: f64,
) -> rebeca_status_t {
    call(|| unsafe {
        let (name, base) = (argument::string(name, "name")?, optional(base, "base")?);
        Level::of(broker)?.with(|broker| broker.define_unit(name, base, scale, offset))
    })
}

/// Says what one of a currency is worth, in the same reference for all. It holds for whatever reaches this
/// broker from now on, and overrides the rate of a scope.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_set_rate(
    broker: *mut rebeca_t,
    currency: *const c_char,
    rate: f64,
) -> rebeca_status_t {
    call(|| unsafe {
        let currency = argument::string(currency, "currency")?;
        Level::of(broker)?.with(|broker| broker.set_rate(currency, rate))
    })
}

/// Gives a value in another unit, or NaN. The result must follow from the value alone. It may run on several
/// threads at once, and inside the broker's lock, so it must not call a function that takes a broker.
pub type rebeca_conversion_fn = Option<unsafe extern "C" fn(value: f64, user: *mut c_void) -> f64>;

/// A unit that functions relate to another one, such as dBm to mW.
#[repr(C)]
pub struct rebeca_conversion_t {
    /// The struct's sizeof.
    pub size: u32,
    /// The unit's name.
    pub unit: *const c_char,
    /// The other unit, which must not be that of a function.
    pub base: *const c_char,
    /// From the unit to the base.
    pub to_base: rebeca_conversion_fn,
    /// The reverse.
    pub to_unit: rebeca_conversion_fn,
    /// Is passed to both.
    pub user: *mut c_void,
    /// The values that the unit takes, over which `to_base` only rises or only falls. With 0 for both it
    /// takes any, and they are not filtered at their source.
    pub least: f64,
    /// See `least`.
    pub most: f64,
}

unsafe impl Growing for rebeca_conversion_t {
    const LEAST: usize = core::mem::offset_of!(Self, most) + size_of::<f64>();
}

/// It has no size, and stands at the address of the program's `rebeca_conversion_t`.
struct Adapter;

impl Adapter {
    fn given(&self) -> Option<rebeca_conversion_t> {
        let address = ptr::with_exposed_provenance(ptr::from_ref(self).addr());
        // SAFETY: the header asks that the struct last until the broker is closed.
        unsafe { argument::growing_input(address, "conversion") }.ok()
    }

    fn text(&self, field: fn(rebeca_conversion_t) -> *const c_char) -> &str {
        let text = self.given().map(|it| unsafe { argument::string(field(it), "conversion") });
        text.and_then(Result::ok).unwrap_or_default()
    }

    fn apply(&self, field: fn(&rebeca_conversion_t) -> rebeca_conversion_fn, value: f64) -> f64 {
        let apply = || {
            let given = self.given()?;
            Some(unsafe { field(&given)?(value, given.user) })
        };
        #[cfg(feature = "host")]
        let apply = || crate::context::inside(ptr::dangling_mut(), apply);
        apply().unwrap_or(f64::NAN)
    }
}

impl Conversion for Adapter {
    fn unit(&self) -> &str {
        self.text(|it| it.unit)
    }

    fn base(&self) -> &str {
        self.text(|it| it.base)
    }

    fn range(&self) -> Option<RangeInclusive<f64>> {
        self.given().map(|it| it.least..=it.most).filter(|range| *range != (0.0..=0.0))
    }

    fn to_base(&self, value: f64) -> f64 {
        self.apply(|it| it.to_base, value)
    }

    fn to_unit(&self, value: f64) -> f64 {
        self.apply(|it| it.to_unit, value)
    }
}

/// Defines a unit by functions: at most 64, and in firmware 4. The struct and its texts are NOT copied,
/// and must last unchanged until the broker is closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_add_conversion(
    broker: *mut rebeca_t,
    conversion: *const rebeca_conversion_t,
) -> rebeca_status_t {
    call(|| unsafe {
        let given = argument::growing_input(conversion, "conversion")?;
        argument::string(given.unit, "conversion.unit")?;
        argument::string(given.base, "conversion.base")?;
        if given.to_base.and(given.to_unit).is_none() {
            return Err(Failure::new(REBECA_INVALID, "`conversion.to_base` or `to_unit` is NULL"));
        }
        // SAFETY: any address but NULL holds a value of no size.
        let adapter: &'static Adapter =
            &*ptr::with_exposed_provenance(conversion.expose_provenance());
        Level::of(broker)?.with(|broker| broker.add_conversion(adapter).map_err(Failure::from))
    })
}

/// Forgets all that these calls and the configuration file have said. The context of the program's scopes
/// stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_clear_vocabulary(broker: *mut rebeca_t) -> rebeca_status_t {
    call(|| unsafe { Level::of(broker) }?.with(|broker| broker.clear_vocabulary()))
}

/// Converts a value, exactly as for a subscriber of this broker.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rebeca_convert(
    broker: *mut rebeca_t,
    value: f64,
    from: *const c_char,
    to: *const c_char,
    result: *mut f64,
) -> rebeca_status_t {
    call(|| unsafe {
        let (from, to) = (argument::string(from, "from")?, argument::string(to, "to")?);
        let result = argument::output(result, "result")?;
        result.write(Level::of(broker)?.with(|broker| broker.convert(value, from, to))?);
        Ok(())
    })
}
