//! Scores documents against a query, across any number of indexes.

use super::action::Actions;
use super::index::Index;
use super::postings::Posting;
use super::query::{Concept, Query};
use super::words::{self, Term};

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

    let mut best = Best { count, found: Vec::new(), threshold: 0.0 };
    let mut tallies = Vec::new();
    for (n, (api, index)) in indexes.iter().enumerate() {
        tallies.clear();
        tallies.resize(index.documents.len(), Tally::default());
        let mut boost = 1.0;
        for (c, (concept, (readings, spelling))) in query.concepts.iter().zip(&lookups).enumerate() {
            if indexes.len() > 1 && words::runs(api).any(|run| Term::of_spelling(run) == concept.word.spelling) {
                boost = 2.0;
            }
            for reading in readings {
                for posting in reading.postings[n] {
                    tallies[posting.document as usize].add(c, reading, posting);
                }
            }
            for posting in spelling.postings[n] {
                tallies[posting.document as usize].sum += spelling.worth * f32::from(posting.strength);
            }
        }
        for (d, (tally, document)) in tallies.iter().zip(&index.documents).enumerate() {
            let score = tally.score() * agreement[usize::from(document.actions.bits())] * document.prior * boost;
            if score > best.threshold && may_see(n, d) {
                best.add(score, (n, d));
            }
        }
    }
    best.cut();
    best.found.into_iter().map(|(_, place)| place).collect()
}

/// BM25's inverse document frequency.
pub fn rarity(having: usize, among: usize) -> f32 {
    ((among as f32 + 1.0) / (having as f32 + 0.5)).ln()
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
            let rarity = rarity.min(*ceiling.get_or_insert(rarity)).powf(0.7);
            Self { postings, worth: weight * rarity, certainty: weight.powf(0.75) }
        };
        let readings = concept.readings.iter().map(|&(term, weight)| find(term, weight)).collect();
        (readings, find(concept.word.spelling, concept.readings[0].1 * 0.1))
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
        self.sum * (1.0 + 0.3 * name.max(summary).max(path) + 0.4 * name + 0.6 * summary + 0.4 * path)
    }
}

/// Keeps the highest scores.
struct Best {
    count: usize,
    found: Vec<(f32, (usize, usize))>,
    /// What a score must exceed to be among them.
    threshold: f32,
}

impl Best {
    fn add(&mut self, score: f32, place: (usize, usize)) {
        self.found.push((score, place));
        if self.found.len() / 2 > self.count {
            self.cut();
            self.threshold = self.found.last().map_or(f32::INFINITY, |(score, _)| *score);
        }
    }

    fn cut(&mut self) {
        self.found.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.found.truncate(self.count);
    }
}
