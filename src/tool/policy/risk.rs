//! The rules that tell from an operation's words and inputs whether it destroys, pays, or writes as a read.

use std::collections::HashSet;

use super::concern::{Concern, ConcernKind, Evidence};
use super::facts::{Facts, Input, StatedEffect, Wording};
use super::tables::{Tables, WARNINGS};
use super::terms::{self, Term};
use crate::config::Risk;
use crate::spec::schema::{Schema, SchemaId, Schemas};

/// The tables whose words make a write destructive.
pub const HARMING: Tables =
    Tables::DELETING.union(Tables::DESTROYING).union(Tables::INTERRUPTING).union(Tables::PAYING);
const CHANGING: Tables = HARMING.union(Tables::WRITING);
const NOUNS: Tables = Tables::SOMETIMES_NOUNS.union(Tables::MOSTLY_NOUNS);

/// Finds a verb of deleting, which counts in any operation.
pub fn deleting_verb(wording: &Wording, effect: StatedEffect) -> Option<Concern> {
    let (_, evidence) = wording.find(|term| term.is_verb_in(Tables::DELETING))?;
    if effect == StatedEffect::Reads && matches!(evidence, Evidence::Path(_)) && name_explains_path(wording) {
        return None;
    }
    Some(ConcernKind::Destroys.shown_by(evidence))
}

/// Returns whether the name says that a verb in the path is only looked at, as `preview` does for `GET /jobs/cancel`.
/// The word `get` does not, since many names are made of the method and the path.
fn name_explains_path(wording: &Wording) -> bool {
    wording.name.iter().any(|term| term.is_verb_in(Tables::READING) && term.entry != "get")
}

/// Finds the verb by which a read says that it writes, and returns the risk that this gives it.
pub fn hidden_write(wording: &Wording) -> Option<(Risk, Concern)> {
    let (verb, evidence) = writing_verb_of_read(wording)?;
    if verb.is_in(HARMING) {
        return Some((Risk::Destructive, harm(verb, evidence)));
    }
    Some((Risk::Write, ConcernKind::HiddenWrite.shown_by(evidence)))
}

fn writing_verb_of_read(wording: &Wording) -> Option<(Term, Evidence)> {
    let name_reads = has_reading_verb(&wording.name);
    if let [verb, rest @ ..] = &wording.summary[..] {
        if verb.is_in(Tables::READING) {
            return None;
        }
        let has_object = rest.first().is_some_and(|next| next.is_in(Tables::DETERMINERS));
        if verb.is_in(CHANGING) && (has_object || (is_plain_verb(*verb) && !name_reads)) {
            return Some((*verb, Evidence::Summary(verb.entry)));
        }
    }

    // In `updateList` the first word is the verb. In `getUpdate` and `softwareUpdate_get`, the reading one is.
    let possible_verbs = if name_reads { &wording.name[..1] } else { &wording.name[..] };
    if let Some(&verb) = possible_verbs.iter().find(|term| is_plain_verb(**term)) {
        return Some((verb, Evidence::Name(verb.entry)));
    }
    if wording.segments.is_empty() || name_explains_path(wording) || has_reading_verb(wording.ending()) {
        return None;
    }
    if let Some(&verb) = wording.ending().iter().find(|term| is_plain_verb(**term)) {
        return Some((verb, Evidence::Path(verb.entry)));
    }
    if name_reads {
        return None;
    }
    if let Some(found) = wording.find(|term| is_plain_verb(term) && term.is_in(HARMING)) {
        return Some(found);
    }
    doubtful_verb(wording)
}

/// Finds a word that may be a noun, in a place where a verb would stand: `startJob`, or `/jobs/{id}/start`.
fn doubtful_verb(wording: &Wording) -> Option<(Term, Evidence)> {
    if let [first, _, ..] = wording.name[..]
        && first.is_verb_in(Tables::SOMETIMES_NOUNS)
    {
        return Some((first, Evidence::Name(first.entry)));
    }
    let last = *wording.ending().last()?;
    if last.is_verb_in(Tables::SOMETIMES_NOUNS) && !wording.ends_in_placeholder {
        return Some((last, Evidence::Path(last.entry)));
    }
    None
}

/// Returns whether an operation that may write says that it only looks, as `POST /refunds/search` does.
pub fn only_looks(wording: &Wording) -> bool {
    let summary_verb = wording.summary.first().copied().unwrap_or_default();
    let has_second_verb = terms::first_in(&wording.name, Tables::JOINERS).is_some();
    let names_harm = wording.find(|term| is_plain_verb(term) && term.is_in(HARMING)).is_some();
    if summary_verb.is_in(CHANGING) || has_second_verb || names_harm {
        return false;
    }
    // A name that starts with its method says nothing by that.
    let is_verb = |term: &&Term| term.is_verb_in(Tables::READING | CHANGING) && term.entry != "post";
    let Some(verb) = wording.name.iter().find(is_verb) else {
        return summary_verb.is_in(Tables::READING);
    };
    // In `checkDeposit` and `statusRefund` the first word is a noun, so the path or the summary must agree.
    let is_confirmed = summary_verb.is_in(Tables::READING) || terms::first_in(wording.ending(), HARMING).is_none();
    verb.is_in(Tables::READING) && is_confirmed
}

/// Finds the words by which a write says that it destroys, interrupts or pays.
pub fn harmful_words(wording: &Wording, description: &str) -> Option<Concern> {
    if let Some((term, evidence)) = wording.find(|term| term.is_in(HARMING)) {
        return Some(harm(term, evidence));
    }
    if let Some(verb) = harmful_verb_of_summary(&wording.summary) {
        return Some(harm(verb, Evidence::Summary(verb.entry)));
    }
    if let Some((_, evidence)) = wording.find(|term| term.is_verb_in(Tables::CLOSING))
        && wording.is_about(Tables::DEPENDED_ON)
    {
        return Some(ConcernKind::Destroys.shown_by(evidence));
    }
    let description = description.to_ascii_lowercase();
    let warning = WARNINGS.into_iter().find(|warning| description.contains(warning))?;
    Some(ConcernKind::Destroys.shown_by(Evidence::Description(warning)))
}

/// Looks at the summary's first verb, and at each that is joined to it, as in "Enable or disable".
fn harmful_verb_of_summary(summary: &[Term]) -> Option<Term> {
    let first = *summary.first()?;
    if first.is_in(HARMING) {
        return Some(first);
    }
    for pair in summary.windows(2) {
        if pair[0].is_in(Tables::JOINERS) && pair[1].is_in(HARMING) && !pair[1].is_in(Tables::MOSTLY_NOUNS) {
            return Some(pair[1]);
        }
    }
    None
}

/// Finds the fields by which a write shows that it moves money, where its words alone leave that open.
pub fn payment(wording: &Wording, facts: &Facts<'_>, schemas: &Schemas) -> Option<Concern> {
    let mut inputs = facts.inputs.clone();
    inputs.extend(top_fields(facts.body, schemas));
    if wording.is_about(Tables::BILLED) {
        if let Some(field) = field_named(&inputs, Tables::MONEY) {
            return Some(ConcernKind::Pays.shown_by(Evidence::Input(field.into())));
        }
        if let Some(field) = field_named(&top_fields(facts.result, schemas), Tables::MONEY) {
            return Some(ConcernKind::Pays.shown_by(Evidence::Result(field.into())));
        }
    }
    let is_amount = |input: &&Input<'_>| terms::of(input.name).iter().any(|term| term.entry == "amount");
    let amount = *inputs.iter().filter(|input| input.is_required).find(is_amount)?;
    inputs.extend(top_fields(Some(amount.schema), schemas));
    field_named(&inputs, Tables::PAYEES)?;
    Some(ConcernKind::Pays.shown_by(Evidence::Input(amount.name.into())))
}

/// Returns the fields at the top of an object.
fn top_fields(id: Option<SchemaId>, schemas: &Schemas) -> Vec<Input<'_>> {
    let mut fields = Vec::new();
    let Some(id) = id else { return fields };
    for object in schemas.parts_and_branches(id).filter_map(Schema::object) {
        let required: HashSet<_> = object.required.iter().collect();
        for (name, schema) in &object.properties {
            fields.push(Input { name, schema: *schema, is_required: required.contains(name) });
        }
    }
    fields
}

fn field_named<'a>(fields: &[Input<'a>], tables: Tables) -> Option<&'a str> {
    fields.iter().map(|field| field.name).find(|name| terms::first_in(&terms::of(name), tables).is_some())
}

fn harm(term: Term, evidence: Evidence) -> Concern {
    let kind = if term.is_in(Tables::PAYING) { ConcernKind::Pays } else { ConcernKind::Destroys };
    kind.shown_by(evidence)
}

/// Returns whether the term says that something changes, and is seldom a noun.
fn is_plain_verb(term: Term) -> bool {
    term.is_verb_in(CHANGING) && !term.is_in(NOUNS)
}

fn has_reading_verb(terms: &[Term]) -> bool {
    terms.iter().any(|term| term.is_verb_in(Tables::READING))
}
