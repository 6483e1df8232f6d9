//! How the library tells a person what is going on, without printing anything itself.

pub trait Progress: Sync {
    /// One step, such as `Verified` and `acme 1.2.0`.
    fn status(&self, verb: &str, message: &str);
    fn warn(&self, message: &str);
    /// Bytes received so far in a fetch, of `total` if that is known.
    fn received(&self, bytes: u64, total: Option<u64>);
    fn fetch_ended(&self);
}
