//! Splits text into tokens, which are its runs of letters and digits.

/// A longer token is a digest or an example, and is slow to stem.
const MAX_TOKEN_BYTES: usize = 48;

/// Returns the tokens of a text. A script that is written without spaces gives one for each character.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || take_token(&mut rest)).filter(|token| token.len() <= MAX_TOKEN_BYTES)
}

/// Returns the first token of `text`, and leaves `text` at what follows it.
fn take_token<'a>(text: &mut &'a str) -> Option<&'a str> {
    let trimmed = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let first = trimmed.chars().next()?;
    let end = trimmed.find(|c: char| !c.is_alphanumeric() || is_ideograph(c)).unwrap_or(trimmed.len());
    let (token, rest) = trimmed.split_at(end.max(first.len_utf8()));
    *text = rest;
    Some(token)
}

fn is_ideograph(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c)
}

/// Returns whether a token has a capital after its first letter, as `getUser` and `OAuth` do.
pub fn is_camel_case(token: &str) -> bool {
    token.bytes().skip(1).any(|byte| byte.is_ascii_uppercase()) && token.is_ascii()
}
