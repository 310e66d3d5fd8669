//! Filters that the model can evaluate on its own.

use fastrand::Rng;

pub const VALUES: i64 = 24;

#[derive(Clone, Debug)]
pub struct Interest {
    values: std::ops::Range<i64>,
    kinds: Vec<i64>,
    is_long: bool,
    is_computed: bool,
}

impl Interest {
    pub fn random(rng: &mut Rng) -> Self {
        let start = rng.i64(0..VALUES / 2) * 2;
        let end = if rng.bool() { VALUES } else { rng.i64(start..VALUES) + 1 };
        let kinds = (0..4).filter(|_| rng.u8(0..4) == 0).collect();
        Self {
            values: start..end,
            kinds,
            is_long: rng.u8(0..16) == 0,
            is_computed: rng.u8(0..8) == 0,
        }
    }

    pub fn text(&self) -> String {
        let kinds: Vec<_> = self.kinds.iter().map(i64::to_string).collect();
        let parts = [
            (self.values.start > 0).then(|| format!("x >= {}", self.values.start)),
            (self.values.end < VALUES).then(|| format!("x < {}", self.values.end)),
            (!kinds.is_empty()).then(|| format!("k IN ({})", kinds.join(", "))),
            self.is_long.then(|| format!("{} IS NULL", "n".repeat(130))),
            self.is_computed.then(|| "x > k".into()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" AND ")
    }

    pub fn matches(&self, x: i64) -> bool {
        self.values.contains(&x)
            && (self.kinds.is_empty() || self.kinds.contains(&(x % 4)))
            && (!self.is_computed || x >= 4)
    }
}
