//! Data files as people have them.
