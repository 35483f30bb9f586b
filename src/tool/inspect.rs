//! What those who judge a tool need to know of it.
