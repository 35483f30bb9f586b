//! The ways in which a format that embeds JSON Schema departs from it.

/// The keywords that a format adds to JSON Schema, or gives a meaning of its own.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Whether `nullable: true` and `x-nullable: true` let null pass.
    pub has_nullable: bool,
    /// Whether `format: int-or-string` stands for those two types.
    pub has_int_or_string: bool,
    /// Whether an object with a `discriminator` is the base of subtypes, which add properties to it.
    pub has_discriminator: bool,
    /// Whether `type: file` and `format: binary` stand for raw bytes.
    pub has_binary_strings: bool,
    /// Whether the keywords beside a `$ref` put no limits on a value, as in the drafts before 2019.
    pub ignores_limits_beside_reference: bool,
    /// Returns whether a string with this `contentMediaType`, and no `contentEncoding`, stands for raw bytes.
    pub is_binary_media_type: fn(&str) -> bool,
}

impl Dialect {
    /// JSON Schema with no additions. Every value that it describes is JSON, so none is raw bytes.
    pub const STANDARD: Self = Self {
        has_nullable: false,
        has_int_or_string: false,
        has_discriminator: false,
        has_binary_strings: false,
        ignores_limits_beside_reference: false,
        is_binary_media_type: |_| false,
    };
}
