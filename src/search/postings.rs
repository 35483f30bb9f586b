//! Keeps the inverted index, which lists for each term the documents that have it, in three flat arrays.

use super::term::Term;

/// The occurrence of one term in one document.
#[derive(Clone, Copy)]
pub struct Posting {
    pub document: u32,
    /// How much the document is about the term, in 255ths.
    pub strength: u8,
    /// The term's part of all that the document's name, summary and path each say, in 255ths.
    pub shares: [u8; 3],
}

/// The postings of every term of an index.
pub struct Postings {
    /// The position in `terms` at which each range of hashes starts. A search looks up every term
    /// in every index, and a binary search of the whole would miss the cache at each step.
    buckets: Box<[u32]>,
    /// The terms, in order.
    terms: Box<[IndexedTerm]>,
    postings: Box<[Posting]>,
}

struct IndexedTerm {
    term: Term,
    /// The position at which this term's postings end, and the next term's start.
    postings_end: u32,
}

impl Postings {
    /// Lays out postings, which must be sorted by their terms.
    pub fn new(postings: &[(Term, Posting)]) -> Self {
        let mut terms = Vec::new();
        let mut postings_end = 0;
        for of_one_term in postings.chunk_by(|(a, _), (b, _)| a == b) {
            let (term, _) = of_one_term[0];
            postings_end += of_one_term.len() as u32;
            terms.push(IndexedTerm { term, postings_end });
        }
        let bucket_count = terms.len() / 4 + 1;
        let start_of = |bucket| terms.partition_point(|indexed| indexed.term.bucket(bucket_count) < bucket) as u32;
        Self {
            buckets: (0..=bucket_count).map(start_of).collect(),
            terms: terms.into(),
            postings: postings.iter().map(|(_, posting)| *posting).collect(),
        }
    }

    /// Returns the postings of a term, in the order of their documents.
    pub fn of(&self, term: Term) -> &[Posting] {
        let bucket = term.bucket(self.buckets.len() - 1);
        let mut candidates = self.buckets[bucket] as usize..self.buckets[bucket + 1] as usize;
        let Some(at) = candidates.find(|&at| self.terms[at].term == term) else {
            return &[];
        };
        let start = if at == 0 { 0 } else { self.terms[at - 1].postings_end };
        &self.postings[start as usize..self.terms[at].postings_end as usize]
    }

    /// Returns the size of the three arrays.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets) + size_of_val(&*self.terms) + size_of_val(&*self.postings)
    }
}

/// Returns BM25's inverse document frequency for a term that `having` documents out of `among` have.
pub fn rarity(having: usize, among: usize) -> f32 {
    ((among as f32 + 1.0) / (having as f32 + 0.5)).ln()
}
