//! Decides which traces get a span, as OpenTelemetry's built-in samplers do.

/// The rule by which traces are sampled.
#[derive(Clone, Copy)]
pub struct Sampler {
    /// Whether the caller's own decision stands, where the caller sent one.
    pub follows_parent: bool,
    /// The share of the other traces that is sampled, from 0 to 1.
    pub ratio: f64,
}

impl Default for Sampler {
    fn default() -> Self {
        Self { follows_parent: true, ratio: 1.0 }
    }
}

impl Sampler {
    /// Returns whether a trace is sampled. The answer depends only on the arguments, so replicas agree.
    pub(super) fn samples(self, trace_id: [u8; 16], parent_is_sampled: Option<bool>) -> bool {
        // W3C trace context promises randomness only for the last seven bytes of an id.
        const RANDOM_VALUES: u128 = 1 << 56;
        if self.follows_parent
            && let Some(is_sampled) = parent_is_sampled
        {
            return is_sampled;
        }
        let random = u128::from_be_bytes(trace_id) % RANDOM_VALUES;
        let rejected_values = (1.0 - self.ratio) * RANDOM_VALUES as f64;
        random >= rejected_values as u128
    }
}
