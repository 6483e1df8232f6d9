//! Parsers for the values of flags.

use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::error::Result;
use crate::plan::model::Status;
use crate::sys::duration;
use crate::sys::words::Word;

/// One of an enum's words.
pub fn word<T: Word + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::words()).try_map(|typed| T::from_word(&typed).ok_or("unknown"))
}

/// A task's status. agentbook's old word for `needs_guidance` is taken, but not offered.
pub fn task_status() -> impl TypedValueParser<Value = Status> {
    let old = PossibleValue::new("needs_review").hide(true);
    PossibleValuesParser::new(Status::words().into_iter().map(PossibleValue::new).chain([old]))
        .try_map(|typed| Status::read(&typed).ok_or("unknown"))
}

/// A length of time, such as `30m`.
pub fn length(typed: &str) -> Result<Duration, &'static str> {
    duration::parse(typed).ok_or(duration::EXPECTED)
}

/// A length of time that is not zero.
pub fn lease(typed: &str) -> Result<Duration, &'static str> {
    Some(length(typed)?).filter(|length| !length.is_zero()).ok_or("a lease must be at least 1s")
}

/// One signer, as `pack.sum` names its successor: a key's fingerprint, or one repository.
pub fn successor(typed: &str) -> Result<String, String> {
    if typed.starts_with("SHA256:") {
        return typed.parse::<ssh_key::Fingerprint>().map(|_| typed.to_owned()).map_err(|why| why.to_string());
    }
    let pattern = crate::bundle::CiPattern::parse(typed)?.to_string();
    if pattern.contains('*') { Err("name one repository, not all of an owner's".into()) } else { Ok(pattern) }
}
