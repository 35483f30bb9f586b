//! The revisions of the protocol that are served.

/// A revision of MCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

impl Version {
    /// Every revision, with the newest first.
    pub const ALL: [Self; 4] = [Self::V2026_07_28, Self::V2025_11_25, Self::V2025_06_18, Self::V2025_03_26];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// Returns the revision that `text` names, if it is served.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.as_str() == text)
    }

    /// Returns whether each request stands alone, with no `initialize` before it.
    pub fn is_modern(self) -> bool {
        self == Self::V2026_07_28
    }

    /// Returns the revision that answers an `initialize` which asks for `wanted`.
    pub fn negotiate(wanted: &str) -> Self {
        match Self::parse(wanted) {
            Some(version) if !version.is_modern() => version,
            _ => Self::V2025_11_25,
        }
    }
}
