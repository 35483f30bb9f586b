//! Scores documents against a query, across any number of indexes.

use super::action::Actions;
use super::index::{Document, Index};
use super::postings::{Posting, rarity};
use super::query::{Concept, Query};
use super::words::{self, Term};

/// How many results come before the first steps.
const DIRECT_ANSWERS: usize = 5;
const OWN_NAME: f32 = 10.0;
const NAMED_API: f32 = 2.0;
const EXACT_SPELLING: f32 = 0.1;
/// Below BM25's 1, since the rarest word of a request is often incidental, and the commonest its subject.
const RARITY_POWER: f32 = 0.7;
const CERTAINTY_POWER: f32 = 0.75;

/// The best `count` documents that match `query`, best first, each as the number of its index and its number there.
///
/// Each index comes with the name of its API. Equal scores keep the order of indexes and documents.
pub fn rank(
    query: &str,
    indexes: &[(&str, &Index)],
    may_see: impl Fn(usize, usize) -> bool,
    count: usize,
) -> Vec<(usize, usize)> {
    let query = Query::parse(query);
    let documents = indexes.iter().map(|(_, index)| index.documents.len()).sum();
    let lookups: Vec<_> = query.concepts.iter().map(|concept| Lookup::all(concept, indexes, documents)).collect();
    let agreement: Vec<_> =
        (0..=Actions::all().bits()).map(|done| query.intent.agreement(Actions::from_bits_retain(done))).collect();

    let mut best = Best::new(count);
    let (mut tallies, mut steps) = (Vec::new(), Vec::new());
    for (n, (api, index)) in indexes.iter().enumerate() {
        tally(&lookups, n, index, &mut tallies);
        for posting in index.postings.of(query.name) {
            tallies[posting.document as usize].sum *= OWN_NAME;
        }
        let is_named = |run| query.spellings.contains(&Term::of_spelling(run));
        let boost = if words::runs(api).any(is_named) { NAMED_API } else { 1.0 };
        let mut leader = None;
        for (d, (tally, document)) in tallies.iter().zip(&index.documents).enumerate() {
            let score = tally.score() * agreement[usize::from(document.actions.bits())] * document.prior * boost;
            if score > best.threshold && may_see(n, d) {
                leader = (score > best.highest).then_some(document).or(leader);
                best.add(score, (n, d));
            }
        }
        if let Some(leader) = leader {
            steps = first_steps(&query, leader, index, &tallies, |d| may_see(n, d)).map(|d| (n, d)).collect();
        }
    }
    let mut found = best.into_places();
    let rest = found.split_off(found.len().min(DIRECT_ANSWERS));
    steps.retain(|step| !found.contains(step));
    found.extend(steps.iter().chain(rest.iter().filter(|place| !steps.contains(place))));
    found.truncate(count);
    found
}

/// Gathers the postings of the `n`th index.
fn tally(lookups: &[(Vec<Lookup<'_>>, Lookup<'_>)], n: usize, index: &Index, tallies: &mut Vec<Tally>) {
    tallies.clear();
    tallies.resize(index.documents.len(), Tally::default());
    for (concept, (readings, spelling)) in lookups.iter().enumerate() {
        for reading in readings {
            for posting in reading.postings[n] {
                tallies[posting.document as usize].add(concept, reading, posting);
            }
        }
        for posting in spelling.postings[n] {
            tallies[posting.document as usize].sum += spelling.worth * f32::from(posting.strength);
        }
    }
}

/// Operations take ids. These get one for what the query calls by a name, and for the caller.
fn first_steps(
    query: &Query,
    best_answer: &Document,
    index: &Index,
    tallies: &[Tally],
    may_see: impl Fn(usize) -> bool,
) -> impl Iterator<Item = usize> {
    let all = || index.documents.iter().enumerate();
    let mut searches = Best::new(2);
    if query.has_proper_name {
        for (d, _) in all().filter(|(d, document)| document.actions == Actions::SEARCH && may_see(*d)) {
            searches.add(tallies[d].score(), d);
        }
    }
    let needs_caller = query.speaks_of_caller() || best_answer.has_user_in_path;
    let identity = needs_caller.then(|| all().find(|(d, document)| document.is_identity && may_see(*d)));
    searches.into_places().into_iter().chain(identity.flatten().map(|(d, _)| d))
}

/// One term of a query, found in every index.
struct Lookup<'a> {
    postings: Vec<&'a [Posting]>,
    /// Its weight in the query, times its rarity in all indexes together.
    worth: f32,
    /// How surely the query accounts for the term where a heading has it.
    certainty: f32,
}

impl<'a> Lookup<'a> {
    /// Those of the concept's readings, and that of its exact spelling.
    fn all(concept: &Concept, indexes: &[(&str, &'a Index)], documents: usize) -> (Vec<Self>, Self) {
        // A guess at what a word means is never worth more than the word.
        let mut ceiling = None;
        let mut find = |term, weight: f32| {
            let postings: Vec<_> = indexes.iter().map(|(_, index)| index.postings.of(term)).collect();
            let rarity = rarity(postings.iter().map(|postings| postings.len()).sum(), documents);
            let rarity = rarity.min(*ceiling.get_or_insert(rarity)).powf(RARITY_POWER);
            Self { postings, worth: weight * rarity, certainty: weight.powf(CERTAINTY_POWER) }
        };
        let readings = concept.readings.iter().map(|&(term, weight)| find(term, weight)).collect();
        (readings, find(concept.word.spelling, concept.readings[0].1 * EXACT_SPELLING))
    }
}

/// What one document has gathered.
#[derive(Clone, Copy, Default)]
struct Tally {
    sum: f32,
    /// The concept last added, and the most that any of its readings gave.
    concept: u32,
    of_concept: f32,
    /// How much of its name, summary and path the query accounts for, in 255ths.
    covered: [f32; 3],
}

impl Tally {
    fn add(&mut self, concept: usize, reading: &Lookup<'_>, posting: &Posting) {
        let before = if self.concept == concept as u32 { self.of_concept } else { 0.0 };
        self.of_concept = before.max(reading.worth * f32::from(posting.strength));
        self.concept = concept as u32;
        self.sum += self.of_concept - before;
        for (covered, share) in self.covered.iter_mut().zip(posting.shares) {
            *covered += reading.certainty * f32::from(share);
        }
    }

    /// A specialised operation has words in its headings that the query did not ask for.
    fn score(&self) -> f32 {
        let [name, summary, path] = self.covered.map(|covered| (covered / 255.0).min(1.0));
        self.sum * (1.0 + 0.3 * name.max(summary).max(path) + 0.3 * name + 0.6 * summary + 0.4 * path)
    }
}

/// Keeps the places with the highest scores.
struct Best<Place> {
    count: usize,
    found: Vec<(f32, Place)>,
    /// What a score must exceed to be among them.
    threshold: f32,
    highest: f32,
}

impl<Place> Best<Place> {
    fn new(count: usize) -> Self {
        Self { count, found: Vec::new(), threshold: 0.0, highest: 0.0 }
    }

    fn add(&mut self, score: f32, place: Place) {
        self.highest = self.highest.max(score);
        self.found.push((score, place));
        if self.found.len() / 2 > self.count {
            self.cut();
            self.threshold = self.found.last().map_or(f32::INFINITY, |(score, _)| *score);
        }
    }

    fn into_places(mut self) -> Vec<Place> {
        self.cut();
        self.found.into_iter().map(|(_, place)| place).collect()
    }

    fn cut(&mut self) {
        self.found.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.found.truncate(self.count);
    }
}
