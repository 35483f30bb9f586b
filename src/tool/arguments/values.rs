//! Tests of one JSON value against one keyword of a schema. They read the value where it lies in the request.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde_json::{Number, Value};

use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::{LimitKind, Types};

/// The JSON inside a string may nest this deeply.
const MAX_DECODED_DEPTH: usize = 32;

/// Returns the narrowest type of a value as it is written, by which `1.0` is no integer.
#[inline]
pub fn type_of(node: Node<'_>) -> Types {
    match node.kind() {
        Kind::Null => Types::NULL,
        Kind::Boolean => Types::BOOLEAN,
        Kind::Number if node.raw().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => Types::INTEGER,
        Kind::Number => Types::NUMBER,
        Kind::String => Types::STRING,
        Kind::Array => Types::ARRAY,
        Kind::Object => Types::OBJECT,
    }
}

/// Returns whether the value is of `types`, or is a whole number that only needs to be written as an integer.
pub fn converts_to(node: Node<'_>, types: Types) -> bool {
    types.contains(type_of(node)) || (types.contains(Types::INTEGER) && as_integer(node.raw()).is_some())
}

/// Returns whether the value is an integer that no client can have rounded. Many read numbers as floats.
pub fn is_exact_integer(node: Node<'_>) -> bool {
    type_of(node) == Types::INTEGER && node.raw().parse::<i64>().is_ok_and(|number| number.unsigned_abs() < 1 << 53)
}

/// Returns whether `node` is a string that holds JSON for which `fits` returns true.
pub fn decodes_to(node: Node<'_>, fits: impl Fn(Node<'_>) -> bool) -> bool {
    let Some(text) = node.as_str() else { return false };
    Tree::parse(text, MAX_DECODED_DEPTH).is_ok_and(|decoded| fits(decoded.root()))
}

/// Returns the digits of a JSON number that is whole, such as `30.0` or `1e3`. No digit passes through a float.
pub fn as_integer(number: &str) -> Option<String> {
    if !json::is_number(number) {
        return None;
    }
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let exponent: i8 = exponent.parse().ok()?;
    let (sign, mantissa) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    // The exponent moves the decimal point, and zeros fill the places that it passes after the last digit.
    let point = whole.len().saturating_add_signed(exponent.into());
    let digits = format!("{whole}{fraction:0<width$}", width = point.saturating_sub(whole.len()));
    let (before_point, after_point) = digits.split_at(point);
    if after_point.bytes().any(|digit| digit != b'0') {
        return None;
    }
    match before_point.trim_start_matches('0') {
        "" => Some("0".into()),
        integer => Some(format!("{sign}{integer}")),
    }
}

/// Returns whether the value equals one of `choices`.
#[inline]
pub fn is_among(node: Node<'_>, choices: &[Value]) -> bool {
    choices.iter().any(|choice| match choice {
        Value::String(text) => node.is_text(text),
        Value::Number(number) => node.kind() == Kind::Number && compare(node.raw(), number) == Some(Ordering::Equal),
        other => node.kind() != Kind::String && *other == node.to_value(),
    })
}

/// Returns whether the value keeps to a limit. It does if the limit is for another type, or cannot be compared.
pub fn is_within(node: Node<'_>, bound: LimitKind, limit: &Number) -> bool {
    if !bound.applies_to().contains(type_of(node)) {
        return true;
    }
    if bound == LimitKind::MultipleOf {
        return may_be_multiple(node.raw(), limit);
    }
    let order = match node.kind() {
        Kind::String => compare_size(node.text().chars().count(), limit),
        Kind::Array => compare_size(node.items().count(), limit),
        Kind::Object => compare_size(node.entries().count(), limit),
        _ => compare(node.raw(), limit),
    };
    let Some(order) = order else { return true };
    match bound {
        LimitKind::Minimum | LimitKind::MinLength | LimitKind::MinItems | LimitKind::MinProperties => order.is_ge(),
        LimitKind::ExclusiveMinimum => order.is_gt(),
        LimitKind::ExclusiveMaximum => order.is_lt(),
        _ => order.is_le(),
    }
}

/// Returns whether two items of the array are written alike, apart from white space.
pub fn has_duplicates(array: Node<'_>) -> bool {
    let mut seen = HashSet::new();
    for item in array.items() {
        if !seen.insert(item.compact()) {
            return true;
        }
    }
    false
}

/// Returns false if no two keys of the object are the same but for case. This is quick, and clears most objects.
pub fn keys_may_differ_only_in_case(object: Node<'_>) -> bool {
    let mut seen = [0u64; 32];
    for (key, _) in object.members() {
        if !key.is_ascii() {
            return true;
        }
        let add_byte = |hash: usize, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.to_ascii_lowercase().into());
        let hash = key.bytes().fold(0, add_byte);
        let word = &mut seen[hash / 64 % 32];
        let bit = 1 << (hash % 64);
        if *word & bit != 0 {
            return true;
        }
        *word |= bit;
    }
    false
}

/// Returns false only for whole numbers, since no others can be divided without doubt.
fn may_be_multiple(number: &str, unit: &Number) -> bool {
    let Ok(number) = number.parse::<i128>() else { return true };
    let Some(unit) = unit.as_i128() else { return true };
    number.checked_rem(unit).is_none_or(|remainder| remainder == 0)
}

/// Compares two integers exactly, and any other numbers as floats.
fn compare(number: &str, limit: &Number) -> Option<Ordering> {
    if let Ok(number) = number.parse::<i128>()
        && let Some(limit) = limit.as_i128()
    {
        return Some(number.cmp(&limit));
    }
    number.parse::<f64>().ok()?.partial_cmp(&limit.as_f64()?)
}

fn compare_size(size: usize, limit: &Number) -> Option<Ordering> {
    Some((size as u64).cmp(&limit.as_u64()?))
}
