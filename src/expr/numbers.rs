//! Many numbers of one type, as a buffer hands them out.

/// So many elements are evaluated at once: the few columns of an expression then stay in a core's nearest caches.
/// Columns of a power of two would lie at the same places of their pages, which processors take for a conflict.
pub const BLOCK_ELEMENTS: usize = 1100;

/// Elements of a buffer, without a tag on each.
#[derive(Debug)]
pub enum Numbers {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
}

/// The `count` indices from `first` on.
pub fn indices_from(first: u64, count: usize) -> Vec<i64> {
    (0..count).map(|offset| first as i64 + offset as i64).collect()
}

/// `compute` of each item; none if it gives none for any. It goes on after a failure, so that its loop has no branch.
pub fn map_all<A: Copy, T: Default>(items: &[A], compute: impl Fn(A) -> Option<T>) -> Option<Vec<T>> {
    let mut is_complete = true;
    let mut results = Vec::with_capacity(items.len());
    results.extend(items.iter().map(|item| {
        let result = compute(*item);
        is_complete &= result.is_some();
        result.unwrap_or_default()
    }));
    is_complete.then_some(results)
}
