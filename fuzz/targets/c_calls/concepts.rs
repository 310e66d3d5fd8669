//! The calls for a vocabulary.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use rebeca::concept::*;
use rebeca::handle::rebeca_t;
use rebeca::status::*;

use crate::arguments::A;
use crate::{World, zeroed};

const UNITS: [&str; 8] = ["degC", "degF", "K", "x", "xy", "km/h", "USD", "EUR"];

fn unit(a: A) -> *const c_char {
    let unit = a.choices.pick(&UNITS);
    a.string(unit)
}

fn number(a: A) -> f64 {
    a.choices.pick(&[1.0, 2.5, 0.0, -3.0, 1e308, 5e-324, f64::INFINITY, f64::NAN])
}

unsafe extern "C" fn exponential(value: f64, _: *mut c_void) -> f64 {
    value.exp()
}

unsafe extern "C" fn logarithm(value: f64, _: *mut c_void) -> f64 {
    value.ln()
}

impl World<'_> {
    pub unsafe fn concepts(&self, b: *mut rebeca_t, a: A) -> rebeca_status_t {
        let optional = |a: A| if a.choices.rarely(4) { null() } else { unit(a) };
        unsafe {
            match a.choices.below(12) {
                0..3 => {
                    let concept = a.sized(|a, it: &mut rebeca_concept_t| {
                        (it.name, it.unit, it.unit_attribute) =
                            (a.name(), unit(a), a.optional_name());
                        (it.expected, it.expected_count) = a.list(unit);
                    });
                    rebeca_define_concept(b, concept)
                }
                3 | 4 => rebeca_use_unit(b, a.name(), optional(a)),
                5 => rebeca_add_synonym(b, a.name(), a.name()),
                6 => rebeca_add_term(b, a.name(), a.path(), unit(a)),
                7 => rebeca_define_unit(b, unit(a), optional(a), number(a), number(a)),
                8 => rebeca_set_rate(b, unit(a), number(a)),
                9 => {
                    let conversion = zeroed(|it: &mut rebeca_conversion_t| {
                        [it.unit, it.base] = [(); 2].map(|()| self.lasting(a, &UNITS));
                        (it.to_base, it.to_unit) = (Some(exponential as _), Some(logarithm as _));
                        (it.least, it.most) = (number(a), number(a));
                    });
                    rebeca_add_conversion(b, self.keep(vec![conversion]))
                }
                10 => rebeca_convert(b, number(a), unit(a), unit(a), a.out()),
                _ => rebeca_clear_vocabulary(b),
            }
        }
    }
}
