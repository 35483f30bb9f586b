//! For each term, the documents that have it, in three flat arrays.

use super::words::Term;

#[derive(Clone, Copy)]
pub struct Posting {
    pub document: u32,
    /// How much the document is about the term, in 255ths.
    pub strength: u8,
    /// The term's part of all that the document's name, summary and path each say, in 255ths.
    pub shares: [u8; 3],
}

pub struct Postings {
    /// Where in `terms` each range of hashes starts. A search looks up every term in every index,
    /// and a binary search of the whole would miss the cache at each step.
    buckets: Box<[u32]>,
    /// In order, each with the end of its postings.
    terms: Box<[(Term, u32)]>,
    postings: Box<[Posting]>,
}

impl Postings {
    /// `entries` are in the order of their terms.
    pub fn new(entries: &[(Term, Posting)]) -> Self {
        let mut end = 0;
        let with_end = |same: &[(Term, Posting)]| {
            end += same.len() as u32;
            (same[0].0, end)
        };
        let terms: Box<[_]> = entries.chunk_by(|a, b| a.0 == b.0).map(with_end).collect();
        let count = terms.len() / 4 + 1;
        let buckets = (0..=count).map(|n| terms.partition_point(|(term, _)| term.bucket(count) < n) as u32).collect();
        Self { buckets, terms, postings: entries.iter().map(|(_, posting)| *posting).collect() }
    }

    pub fn of(&self, term: Term) -> &[Posting] {
        let bucket = term.bucket(self.buckets.len() - 1);
        let Some(at) =
            (self.buckets[bucket] as usize..self.buckets[bucket + 1] as usize).find(|&at| self.terms[at].0 == term)
        else {
            return &[];
        };
        let start = at.checked_sub(1).map_or(0, |before| self.terms[before].1);
        &self.postings[start as usize..self.terms[at].1 as usize]
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.buckets) + size_of_val(&*self.terms) + size_of_val(&*self.postings)
    }
}

/// BM25's inverse document frequency.
pub fn rarity(having: usize, among: usize) -> f32 {
    ((among as f32 + 1.0) / (having as f32 + 0.5)).ln()
}
