//! Keeps the items with the highest scores, without sorting them all.

/// The best `count` of the items added so far, and some that have not been dropped yet.
pub struct TopScores<T> {
    count: usize,
    scored: Vec<(f32, T)>,
    /// The score that an item must exceed to have a chance of being kept.
    pub threshold: f32,
    /// The highest score so far.
    pub highest: f32,
}

impl<T> TopScores<T> {
    pub fn new(count: usize) -> Self {
        Self { count, scored: Vec::new(), threshold: 0.0, highest: 0.0 }
    }

    pub fn add(&mut self, score: f32, item: T) {
        self.highest = self.highest.max(score);
        self.scored.push((score, item));
        if self.scored.len() / 2 > self.count {
            self.sort_and_truncate();
            self.threshold = self.scored.last().map_or(f32::INFINITY, |(score, _)| *score);
        }
    }

    /// Returns the best items, best first. Those with equal scores keep the order in which they were added.
    pub fn into_items(mut self) -> Vec<T> {
        self.sort_and_truncate();
        self.scored.into_iter().map(|(_, item)| item).collect()
    }

    fn sort_and_truncate(&mut self) {
        self.scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        self.scored.truncate(self.count);
    }
}
