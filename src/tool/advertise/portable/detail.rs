//! The levels of detail at which a schema is tried until it fits in a listing.

/// How much of a schema is shown.
#[derive(Clone, Copy)]
pub struct DetailLevel {
    /// The most bytes that each description may have.
    pub description_bytes: usize,
    /// An object at this depth or deeper is folded, which means that it is shown without its properties.
    ///
    /// A required property lies one deeper than its object and an optional one two, so what a call needs is folded
    /// last.
    pub fold_depth: usize,
}

impl DetailLevel {
    /// The arguments are described, and all objects are folded.
    pub const ARGUMENTS_ONLY: Self = Self::new(100, 0);

    /// The levels to try, in order. First the descriptions get shorter, and then the deepest objects are folded.
    pub const FULLEST_FIRST: [Self; 17] = [
        Self::new(1024, 20),
        Self::new(240, 20),
        Self::new(100, 20),
        Self::new(100, 9),
        Self::new(100, 7),
        Self::new(100, 5),
        Self::new(100, 4),
        Self::new(100, 3),
        Self::new(50, 3),
        Self::new(100, 2),
        Self::new(50, 2),
        Self::new(0, 2),
        Self::new(50, 1),
        Self::new(0, 1),
        Self::ARGUMENTS_ONLY,
        Self::new(50, 0),
        Self::new(0, 0),
    ];

    const fn new(description_bytes: usize, fold_depth: usize) -> Self {
        Self { description_bytes, fold_depth }
    }

    /// Returns whether descriptions are shown. Limits, patterns, formats and defaults are shown only with them.
    pub fn shows_descriptions(self) -> bool {
        self.description_bytes > 0
    }

    /// Returns whether a value that may be null is shown as a union with null.
    pub fn shows_null(self) -> bool {
        self.description_bytes >= 100
    }

    pub fn shows_examples(self) -> bool {
        self.description_bytes > 240
    }

    pub fn folds_at(self, depth: usize) -> bool {
        depth >= self.fold_depth
    }

    /// Returns how many values an `enum` may have and still be shown whole.
    pub fn max_choices(self) -> usize {
        if self.description_bytes == 0 && self.fold_depth == 0 {
            return 0;
        }
        self.description_bytes.clamp(24, 500) / 2
    }
}
