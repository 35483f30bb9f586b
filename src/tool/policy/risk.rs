//! The rules that tell from an operation's words and inputs whether it destroys, pays, or writes as a read.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::concern::{Concern, ConcernKind, Evidence};
use super::facts::{Facts, Input, StatedEffect, Wording};
use super::tables::{Tables, WARNINGS};
use super::terms::{self, Term, TermCache};
use crate::config::Risk;
use crate::spec::schema::{Schema, SchemaId, Schemas};

/// The tables whose words make a write destructive.
pub const HARMING: Tables =
    Tables::DELETING.union(Tables::DESTROYING).union(Tables::INTERRUPTING).union(Tables::PAYING);
const CHANGING: Tables = HARMING.union(Tables::WRITING);
const NOUNS: Tables = Tables::SOMETIMES_NOUNS.union(Tables::MOSTLY_NOUNS);

static WARNING: LazyLock<Regex> = LazyLock::new(|| Regex::new(WARNINGS).expect("the pattern is a constant"));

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
    let Some((verb, evidence)) = writing_verb_of_read(wording) else {
        if has_unknown_verb(wording) {
            return Some((Risk::Write, ConcernKind::HiddenWrite.shown_by(Evidence::UnknownVerb)));
        }
        return None;
    };
    if verb.is_in(HARMING) {
        return Some((Risk::Destructive, harm(verb, evidence)));
    }
    Some((Risk::Write, ConcernKind::HiddenWrite.shown_by(evidence)))
}

/// Returns whether a read's summary starts with a verb that is not one of reading, as "Ring a bell" does, and nothing
/// else says that it reads.
fn has_unknown_verb(wording: &Wording) -> bool {
    let [verb, next, ..] = wording.summary[..] else { return false };
    let names_collection = wording.ending().last().is_some_and(|last| last.is_plural);
    !verb.is_in(Tables::READING | Tables::SHOWING)
        && next.is_in(Tables::DETERMINERS)
        && !names_collection
        && !has_reading_verb(&wording.name)
        && !has_reading_verb(wording.ending())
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

    if let [.., noun, verb] = wording.name[..]
        && noun.is_in(Tables::READING_NOUNS)
        && is_plain_verb(verb)
        && !has_reading_verb(&wording.name[..wording.name.len() - 2])
    {
        return Some((verb, Evidence::Name(verb.entry)));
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

/// Returns whether the protocol, or a verb in the name, the path or the summary, says that an operation changes something.
pub fn shows_change(facts: &Facts<'_>, wording: &Wording) -> bool {
    match facts.effect {
        StatedEffect::Deletes | StatedEffect::SaysItDestroys => return true,
        // An MCP server's tool counts as a write whenever nothing says otherwise.
        StatedEffect::Writes if !facts.may_be_local => return true,
        StatedEffect::Writes | StatedEffect::MayWrite | StatedEffect::Reads => {}
    }
    if wording.summary.first().is_some_and(|verb| verb.is_in(CHANGING)) {
        return true;
    }
    // Generated names often end in their method.
    wording.find(|term| term.is_verb_in(CHANGING) && term.entry != "post").is_some()
        || wording
            .name
            .windows(2)
            .any(|pair| pair[0].is_in(Tables::JOINERS) && pair[1].is_in(CHANGING | Tables::ORDINARY))
}

/// Returns whether an operation that may write says that it only looks, as `POST /refunds/search` does.
pub fn only_looks(wording: &Wording) -> bool {
    let summary_verb = wording.summary.first().copied().unwrap_or_default();
    let has_second_verb = terms::first_in(&wording.name, Tables::JOINERS).is_some();
    let names_harm = wording.find(|term| is_plain_verb(term) && term.is_in(HARMING)).is_some();
    if summary_verb.is_in(CHANGING) || has_second_verb || names_harm {
        return false;
    }
    if let [only] = wording.ending()
        && only.is_verb_in(Tables::FETCHING)
        && !wording.ends_in_placeholder
        && !wording.name.iter().any(|term| is_plain_verb(*term))
    {
        return true;
    }
    // A name that starts with its method says nothing by that.
    let is_verb = |term: &&Term| term.is_verb_in(Tables::READING | CHANGING) && term.entry != "post";
    let Some(verb) = wording.name.iter().find(is_verb) else {
        return is_looking_verb(summary_verb);
    };
    // In `checkDeposit` and `statusRefund` the first word is a noun, so the path or the summary must agree.
    let is_confirmed = is_looking_verb(summary_verb) || terms::first_in(wording.ending(), HARMING).is_none();
    is_looking_verb(*verb) && is_confirmed
}

fn is_looking_verb(term: Term) -> bool {
    term.is_in(Tables::READING) && !term.is_verb_in(Tables::AMBIGUOUS)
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
    if description.is_empty() {
        return None;
    }
    let warning = WARNING.find(description)?;
    Some(ConcernKind::Destroys.shown_by(Evidence::Description(warning.as_str().into())))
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
pub fn payment(wording: &Wording, facts: &Facts<'_>, schemas: &Schemas, cache: &mut TermCache) -> Option<Concern> {
    let mut inputs = facts.inputs.clone();
    inputs.extend(top_fields(facts.body, schemas));
    if wording.is_about(Tables::BILLED) {
        if let Some(field) = field_named(&inputs, Tables::MONEY, cache) {
            return Some(ConcernKind::Pays.shown_by(Evidence::Input(field.into())));
        }
        if let Some(field) = field_named(&top_fields(facts.results.first().copied(), schemas), Tables::MONEY, cache) {
            return Some(ConcernKind::Pays.shown_by(Evidence::Result(field.into())));
        }
    }
    let is_amount = |input: &&Input<'_>| cache.of(input.name).iter().any(|term| term.entry == "amount");
    let amount = *inputs.iter().filter(|input| input.is_required).find(is_amount)?;
    inputs.extend(top_fields(Some(amount.schema), schemas));
    field_named(&inputs, Tables::PAYEES, cache)?;
    Some(ConcernKind::Pays.shown_by(Evidence::Input(amount.name.into())))
}

/// Returns the fields at the top of an object.
pub fn top_fields(id: Option<SchemaId>, schemas: &Schemas) -> Vec<Input<'_>> {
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

fn field_named<'a>(fields: &[Input<'a>], tables: Tables, cache: &mut TermCache) -> Option<&'a str> {
    fields.iter().map(|field| field.name).find(|name| terms::first_in(&cache.of(name), tables).is_some())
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
