//! Scores documents against a query, across any number of indexes.

use super::action::Actions;
use super::concept::Concept;
use super::document::Document;
use super::index::Index;
use super::postings::{Posting, rarity};
use super::query::Query;
use super::term::Term;
use super::top::TopScores;

/// This many results come before the prerequisites.
const DIRECT_ANSWERS: usize = 5;
const MAX_PREREQUISITE_SEARCHES: usize = 2;
/// A tool's score is multiplied by this if the query is just its name.
const EXACT_NAME_BOOST: f32 = 10.0;
/// A document's score is multiplied by this if the query names its API.
const NAMED_API_BOOST: f32 = 2.0;
/// A word that a heading spells as the query does counts for this much more.
const EXACT_SPELLING_WEIGHT: f32 = 0.1;
/// This is below BM25's 1, since the rarest word of a request is often incidental, and the commonest its subject.
const RARITY_POWER: f32 = 0.7;
const CERTAINTY_POWER: f32 = 0.75;

/// A document that was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hit {
    /// The position of its index among those that were searched.
    pub index: usize,
    /// Its number in that index.
    pub document: usize,
}

/// Returns the best `count` documents that match `query` and that the caller may see, best first.
///
/// Each index comes with the name of its API. Equal scores keep the order of indexes and documents.
pub fn rank(query: &str, indexes: &[(&str, &Index)], may_see: impl Fn(Hit) -> bool, count: usize) -> Vec<Hit> {
    let query = Query::parse(query);
    let document_count = indexes.iter().map(|(_, index)| index.documents.len()).sum();
    let lookups: Vec<_> =
        query.concepts.iter().map(|concept| ConceptLookup::new(concept, indexes, document_count)).collect();
    let agreement_by_actions: Vec<_> =
        (0..=Actions::all().bits()).map(|bits| query.intent.agreement(Actions::from_bits_retain(bits))).collect();

    let mut best = TopScores::new(count);
    let mut tallies = Vec::new();
    let mut prerequisites = Vec::new();
    for (position, (api_name, index)) in indexes.iter().enumerate() {
        fill_tallies(&mut tallies, &query, &lookups, position, index);
        let boost = if query.mentions_api(api_name) { NAMED_API_BOOST } else { 1.0 };
        let mut new_best_answer = None;
        for (number, (tally, document)) in tallies.iter().zip(&index.documents).enumerate() {
            let agreement = agreement_by_actions[usize::from(document.actions.bits())];
            let score = tally.score() * agreement * document.prior * boost;
            let hit = Hit { index: position, document: number };
            if score > best.threshold && may_see(hit) {
                if score > best.highest {
                    new_best_answer = Some(document);
                }
                best.add(score, hit);
            }
        }
        if let Some(best_answer) = new_best_answer {
            let to_hit = |document| Hit { index: position, document };
            let numbers = find_prerequisites(&query, best_answer, index, &tallies, |number| may_see(to_hit(number)));
            prerequisites = numbers.into_iter().map(to_hit).collect();
        }
    }
    let mut hits = insert_prerequisites(best.into_items(), prerequisites);
    hits.truncate(count);
    hits
}

/// Makes `tallies` hold one tally for each document of the index at `position`.
fn fill_tallies(
    tallies: &mut Vec<Tally>,
    query: &Query,
    lookups: &[ConceptLookup<'_>],
    position: usize,
    index: &Index,
) {
    tallies.clear();
    tallies.resize(index.documents.len(), Tally::default());
    for (concept, lookup) in lookups.iter().enumerate() {
        for alternative in &lookup.alternatives {
            for posting in alternative.postings[position] {
                tallies[posting.document as usize].add(concept, alternative, posting);
            }
        }
        for posting in lookup.exact_spelling.postings[position] {
            tallies[posting.document as usize].sum += lookup.exact_spelling.worth * f32::from(posting.strength);
        }
    }
    for posting in index.postings.of(query.as_tool_name) {
        tallies[posting.document as usize].sum *= EXACT_NAME_BOOST;
    }
}

/// Returns the operations that an agent may have to call before the best answer, because operations take ids.
///
/// A search gives the id of what the query calls by a name, and an operation such as `GET /me` gives the caller's.
fn find_prerequisites(
    query: &Query,
    best_answer: &Document,
    index: &Index,
    tallies: &[Tally],
    may_see: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut searches = TopScores::new(MAX_PREREQUISITE_SEARCHES);
    if query.has_proper_name {
        for (number, document) in index.documents.iter().enumerate() {
            if document.actions == Actions::SEARCH && may_see(number) {
                searches.add(tallies[number].score(), number);
            }
        }
    }
    let mut prerequisites = searches.into_items();
    if query.mentions_caller() || best_answer.has_user_in_path {
        for (number, document) in index.documents.iter().enumerate() {
            if document.is_identity && may_see(number) {
                prerequisites.push(number);
                break;
            }
        }
    }
    prerequisites
}

/// Puts the prerequisites just after the direct answers, unless they are among them.
fn insert_prerequisites(mut hits: Vec<Hit>, mut prerequisites: Vec<Hit>) -> Vec<Hit> {
    let mut later_hits = hits.split_off(hits.len().min(DIRECT_ANSWERS));
    prerequisites.retain(|hit| !hits.contains(hit));
    later_hits.retain(|hit| !prerequisites.contains(hit));
    hits.extend(prerequisites);
    hits.extend(later_hits);
    hits
}

/// The terms of one concept, found in every index.
struct ConceptLookup<'a> {
    alternatives: Vec<TermLookup<'a>>,
    exact_spelling: TermLookup<'a>,
}

impl<'a> ConceptLookup<'a> {
    fn new(concept: &Concept, indexes: &[(&str, &'a Index)], document_count: usize) -> Self {
        let own_stem = &concept.alternatives[0];
        let own_lookup = TermLookup::new(own_stem.term, own_stem.weight, f32::INFINITY, indexes, document_count);
        // A guess at what a word means is never worth more than the word.
        let max_rarity = own_lookup.rarity;
        let mut alternatives = Vec::with_capacity(concept.alternatives.len());
        alternatives.push(own_lookup);
        for guess in &concept.alternatives[1..] {
            alternatives.push(TermLookup::new(guess.term, guess.weight, max_rarity, indexes, document_count));
        }
        let spelling_weight = own_stem.weight * EXACT_SPELLING_WEIGHT;
        let exact_spelling =
            TermLookup::new(concept.word.spelling, spelling_weight, max_rarity, indexes, document_count);
        Self { alternatives, exact_spelling }
    }
}

/// One term of a query, found in every index.
struct TermLookup<'a> {
    /// The term's postings in each index.
    postings: Vec<&'a [Posting]>,
    /// The term's rarity in all indexes together.
    rarity: f32,
    /// What a mention of the term is worth, by its weight in the query and its rarity.
    worth: f32,
    /// How surely the query accounts for the term where a heading has it.
    certainty: f32,
}

impl<'a> TermLookup<'a> {
    fn new(term: Term, weight: f32, max_rarity: f32, indexes: &[(&str, &'a Index)], document_count: usize) -> Self {
        let postings: Vec<_> = indexes.iter().map(|(_, index)| index.postings.of(term)).collect();
        let documents_with_term = postings.iter().map(|postings| postings.len()).sum();
        let rarity = rarity(documents_with_term, document_count).min(max_rarity);
        Self { postings, rarity, worth: weight * rarity.powf(RARITY_POWER), certainty: weight.powf(CERTAINTY_POWER) }
    }
}

/// The running score of one document.
#[derive(Clone, Copy, Default)]
struct Tally {
    sum: f32,
    /// The number of the concept that was added last.
    last_concept: u32,
    /// The most that any alternative of that concept gave, which is all that counts of it.
    last_concept_score: f32,
    /// How much of the document's name, summary and path the query accounts for, in 255ths.
    covered: [f32; 3],
}

impl Tally {
    /// Adds a posting of one alternative. The alternatives of a concept must be added one after another.
    fn add(&mut self, concept: usize, alternative: &TermLookup<'_>, posting: &Posting) {
        let before = if self.last_concept == concept as u32 { self.last_concept_score } else { 0.0 };
        self.last_concept_score = before.max(alternative.worth * f32::from(posting.strength));
        self.last_concept = concept as u32;
        self.sum += self.last_concept_score - before;
        for (covered, share) in self.covered.iter_mut().zip(posting.shares) {
            *covered += alternative.certainty * f32::from(share);
        }
    }

    /// Returns the sum, raised by how much of the headings the query covers.
    ///
    /// A specialised operation has words in its headings that the query did not ask for, so it gains less.
    fn score(&self) -> f32 {
        let [name, summary, path] = self.covered.map(|covered| (covered / 255.0).min(1.0));
        self.sum * (1.0 + 0.3 * name.max(summary).max(path) + 0.3 * name + 0.6 * summary + 0.4 * path)
    }
}
