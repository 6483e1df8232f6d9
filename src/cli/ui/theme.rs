//! How `dialoguer` draws our questions: with their own punctuation, and nothing added.

use std::fmt;

pub struct Plain;

impl dialoguer::theme::Theme for Plain {
    fn format_prompt(&self, out: &mut dyn fmt::Write, prompt: &str) -> fmt::Result {
        out.write_str(prompt)
    }

    fn format_input_prompt(&self, out: &mut dyn fmt::Write, prompt: &str, _: Option<&str>) -> fmt::Result {
        write!(out, "{prompt} ")
    }

    fn format_input_prompt_selection(&self, out: &mut dyn fmt::Write, prompt: &str, answer: &str) -> fmt::Result {
        write!(out, "{prompt} {}", crate::text::escape(answer))
    }
}
