//! Turns words into hashes, so that an index keeps no text.

use frostem::{Algorithm, Stemmer};

// Each kind of term has its own seed, so that the same text gives a different term of each kind.
const STEM_SEED: u32 = 0x811c_9dc5;
const SPELLING_SEED: u32 = 0x050c_5d1f;
const NAME_SEED: u32 = 0x2545_f491;

/// The hash of a word's stem, of its exact spelling, or of a tool's whole name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

impl Term {
    /// Stems and hashes a word, which must be in lower case.
    pub fn of_stem(word: &str) -> Self {
        Self::hash(STEM_SEED, &Stemmer::new(Algorithm::English).stem(word))
    }

    pub fn of_spelling(word: &str) -> Self {
        Self::hash(SPELLING_SEED, word)
    }

    pub fn of_name(name: &str) -> Self {
        Self::hash(NAME_SEED, name)
    }

    /// Returns which of `count` equal ranges of hashes the term lies in.
    pub fn bucket(self, count: usize) -> usize {
        ((u64::from(self.0) * count as u64) >> 32) as usize
    }

    /// Computes FNV-1a, ignoring ASCII case. A last multiplication spreads the hash over the high bits.
    fn hash(seed: u32, text: &str) -> Self {
        let mut hash = seed;
        for byte in text.bytes() {
            hash = (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193);
        }
        Self(hash.wrapping_mul(0x9e37_79b1))
    }
}
