//! The rules that hold back a write which no other rule accuses, but which is of a kind that often does harm.
//!
//! To hold back a harmless write costs the operator a line of config, and to serve a harmful one may cost much more.
//! These rules leave the risk at `write`, so a tool that is enabled by name needs no confirmation for them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::concern::Evidence;
use super::facts::{Input, StatedEffect, Wording};
use super::fields::names_secret;
use super::risk::HARMING;
use super::tables::{CAUTIONS, Tables};
use super::terms::{self, Term, TermCache};
use crate::spec::schema::{SchemaId, Schemas, Types};

const HARMLESS_VERBS: Tables = Tables::WRITING.union(Tables::ORDINARY).union(Tables::READING);

static CAUTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(CAUTIONS).expect("the pattern is a constant"));

/// Finds the words that put a write in doubt.
pub fn in_words(wording: &Wording, effect: StatedEffect, description: &str) -> Option<Evidence> {
    if let Some((_, evidence)) = wording.find(|term| term.is_verb_in(Tables::DOUBTFUL)) {
        return Some(evidence);
    }
    if wording.is_about(Tables::COSTLY)
        && let Some((_, evidence)) = wording.find(|term| term.is_in(Tables::COSTLY))
    {
        return Some(evidence);
    }
    if let Some(segment) = wording.segments.last()
        && let Some(state) = terms::first_in(segment, Tables::STATES | Tables::ENDED)
        && wording.is_about(Tables::DEPENDED_ON)
    {
        return Some(Evidence::Path(state.entry));
    }
    if let Some(verb) = doubtful_verb_of_summary(&wording.summary) {
        return Some(Evidence::Summary(verb.entry));
    }
    if effect == StatedEffect::MayWrite && is_unknown_action(wording) {
        return Some(Evidence::UnknownVerb);
    }
    if description.is_empty() {
        return None;
    }
    let caution = CAUTION.find(description)?;
    Some(Evidence::Description(caution.as_str().into()))
}

fn doubtful_verb_of_summary(summary: &[Term]) -> Option<Term> {
    let first = *summary.first()?;
    if first.is_in(Tables::DOUBTFUL) {
        return Some(first);
    }
    terms::first_in(summary, Tables::DELETING)
}

/// Returns whether a `POST` asks for an action, as `/hosts/{id}/zap` does, with no verb that is known to be harmless.
fn is_unknown_action(wording: &Wording) -> bool {
    let Some(last) = wording.segments.last().and_then(|segment| segment.last()) else { return false };
    if last.is_plural || wording.ends_in_placeholder {
        return false;
    }
    // A bare route such as `POST /feedback` names what is sent, unless a summary gives it a verb.
    if wording.placeholders.is_empty() && wording.summary.is_empty() {
        return false;
    }
    // Many names and summaries start with the method, which says nothing.
    let is_harmless = |term: &Term| term.is_in(HARMLESS_VERBS) && term.entry != "post";
    let summary_verb = wording.summary.iter().take(1);
    !summary_verb.chain(&wording.name).chain(wording.ending()).any(is_harmless)
}

/// Finds a token or a key in a body. It may be the caller's own, or one that the operation stores for later use.
pub fn secret_in_body(fields: &[Input<'_>], schemas: &Schemas, cache: &mut TermCache) -> Option<Evidence> {
    for field in fields {
        let is_secret = names_secret(&cache.of(field.name)) && !schemas[field.schema].read_only;
        if is_secret && schemas.named_types(field.schema).contains(Types::STRING) {
            return Some(Evidence::Input(field.name.into()));
        }
    }
    None
}

/// Finds an input that puts a write in doubt.
pub fn in_inputs(
    wording: &Wording,
    inputs: &[Input<'_>],
    schemas: &Schemas,
    cache: &mut TermCache,
) -> Option<Evidence> {
    // The state in which a thing is created ends nothing.
    let creates = !wording.ends_in_placeholder && wording.name.iter().any(|term| term.entry == "create");
    for input in inputs {
        let name = cache.of(input.name);
        let Some(first) = name.first() else { continue };
        if terms::first_in(&name, Tables::PAYMENT_INPUTS).is_some() {
            return Some(Evidence::Input(input.name.into()));
        }
        if first.is_verb_in(Tables::DRASTIC_FLAGS) && schemas.named_types(input.schema).contains(Types::BOOLEAN) {
            return Some(Evidence::Input(input.name.into()));
        }
        if name.len() == 1
            && first.is_in(Tables::STATE_FIELDS)
            && !creates
            && let Some(choice) = ending_choice(input.schema, schemas, cache)
        {
            return Some(Evidence::Input(format!("{}.{choice}", input.name)));
        }
    }
    None
}

/// Returns a choice that ends something, such as `suspended` or `reboot`.
fn ending_choice<'s>(id: SchemaId, schemas: &'s Schemas, cache: &mut TermCache) -> Option<&'s str> {
    let mut choices = schemas.choices(id).filter_map(Value::as_str);
    choices.find(|choice| terms::first_in(&cache.of(choice), HARMING | Tables::ENDED).is_some())
}
