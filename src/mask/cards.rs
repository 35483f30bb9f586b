//! Finds the numbers of payment cards: 13 to 19 digits that begin as an issuer's do, and pass the Luhn check.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use regex::Regex;

use super::marks::Marks;

const MIN_DIGITS: usize = 13;
const MAX_DIGITS: usize = 19;
/// Cards are printed in groups of at least this many digits, but for the last.
const MIN_USUAL_GROUP: usize = 4;
/// A word of this many hexadecimal digits is a hash or an id.
const MIN_HASH_LENGTH: usize = 24;
const UUID_GROUPS: [usize; 5] = [8, 4, 4, 4, 12];
const UUID_LENGTH: usize = 36;

/// The first four digits that are issued, each with the lengths of such numbers.
const ISSUERS: [(RangeInclusive<u32>, RangeInclusive<usize>); 14] = [
    // Mir
    (2200..=2205, 16..=19),
    // Mastercard
    (2221..=2720, 16..=16),
    (5100..=5599, 16..=16),
    // American Express
    (3400..=3499, 15..=15),
    (3700..=3799, 15..=15),
    // Diners Club and JCB
    (3000..=3399, 14..=16),
    (3500..=3699, 14..=19),
    (3800..=3999, 14..=19),
    // Visa
    (4000..=4999, 13..=19),
    // Maestro, Discover, UnionPay and many national schemes
    (5000..=5099, 13..=19),
    (5600..=6999, 13..=19),
    // UnionPay, RuPay and Uzcard
    (8100..=8699, 16..=16),
    // Troy and Humo
    (9792..=9792, 16..=16),
    (9860..=9860, 16..=16),
];

/// Matches enough digits for a card, with only spaces, tabs or dashes between them. A form writes a space as `+`.
///
/// A search reads at most four characters past its match, so to find all the matches takes linear time.
static RUN_OF_DIGITS: LazyLock<Regex> = LazyLock::new(|| {
    let separator = r"[ \t+\-\u{a0}\u{2009}\u{2010}-\u{2015}\u{202f}]";
    Regex::new(&format!("[0-9](?:{separator}{{0,3}}[0-9]){{{},}}", MIN_DIGITS - 1)).expect("the pattern is a constant")
});

/// Matches digits that dots set apart as a card's are. Decimal numbers, versions and addresses have other groups.
static DOTTED_GROUPS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9]{4,}(?:\.[0-9]{4,6}){2,}(?:\.[0-9]+)?[0-9]*").expect("the pattern is a constant")
});

pub fn mark(text: &str, marks: &mut Marks) {
    if text.len() < MIN_DIGITS {
        return;
    }
    for run in RUN_OF_DIGITS.find_iter(text).chain(DOTTED_GROUPS.find_iter(text)) {
        // An expiry date or another card may stand on either side, so a card may begin at any group.
        for first_group in groups(text, run.range()) {
            mark_from(text, first_group.start, &run.range(), marks);
        }
    }
}

/// Marks each card that begins at `start`, and ends where a group of the run does.
fn mark_from(text: &str, start: usize, run: &Range<usize>, marks: &mut Marks) {
    let mut digits = [0; MAX_DIGITS];
    let mut count = 0;
    let mut has_usual_groups = true;
    for group in groups(text, start..run.end) {
        let Some(room) = digits.get_mut(count..count + group.len()) else { return };
        room.copy_from_slice(&text.as_bytes()[group.clone()]);
        count += group.len();
        // Some stretch of any long list of small numbers would pass for a card.
        let is_grouped_as_card = has_usual_groups || (start..group.end) == *run;
        if is_grouped_as_card && is_card(&digits[..count]) && !is_part_of_other_value(text, start..group.end) {
            marks.add(start..group.end);
        }
        has_usual_groups &= group.len() >= MIN_USUAL_GROUP;
        if !has_usual_groups && start != run.start {
            return;
        }
    }
}

/// Returns where each unbroken group of digits is.
fn groups(text: &str, mut within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    std::iter::from_fn(move || {
        let start = within.find(|at| bytes[*at].is_ascii_digit())?;
        let end = within.find(|at| !bytes[*at].is_ascii_digit()).unwrap_or(within.end);
        Some(start..end)
    })
}

fn is_card(digits: &[u8]) -> bool {
    if digits.len() < MIN_DIGITS {
        return false;
    }
    let prefix = digits[..4].iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'));
    let is_issued =
        ISSUERS.iter().any(|(prefixes, lengths)| prefixes.contains(&prefix) && lengths.contains(&digits.len()));
    is_issued && passes_luhn_check(digits)
}

fn passes_luhn_check(digits: &[u8]) -> bool {
    let mut sum = 0;
    for (position, digit) in digits.iter().rev().enumerate() {
        let value = u32::from(digit - b'0') * if position % 2 == 1 { 2 } else { 1 };
        sum += value / 10 + value % 10;
    }
    sum % 10 == 0
}

/// Returns whether the digits are the fraction of a number, or a part of a hash or of a UUID.
fn is_part_of_other_value(text: &str, digits: Range<usize>) -> bool {
    let bytes = text.as_bytes();
    if bytes[digits.clone()].iter().all(u8::is_ascii_digit) {
        let is_fraction = matches!(bytes[..digits.start], [.., b'0'..=b'9', b'.']);
        return is_fraction || widen(bytes, digits, u8::is_ascii_hexdigit).len() >= MIN_HASH_LENGTH;
    }
    let word = widen(bytes, digits, |byte| byte.is_ascii_hexdigit() || *byte == b'-');
    word.split(|byte| *byte == b'-').map(<[u8]>::len).eq(UUID_GROUPS)
}

/// Returns the range with the bytes on both sides that belong to it, as far as is needed to tell a UUID.
fn widen(bytes: &[u8], range: Range<usize>, belongs: fn(&u8) -> bool) -> &[u8] {
    let before = bytes[..range.start].iter().rev().take(UUID_LENGTH).take_while(|byte| belongs(byte)).count();
    let after = bytes[range.end..].iter().take(UUID_LENGTH).take_while(|byte| belongs(byte)).count();
    &bytes[range.start - before..range.end + after]
}
