//! A personal credential, saved by `toolgate login`.
