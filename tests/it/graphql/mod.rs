//! GraphQL APIs as pairs.
