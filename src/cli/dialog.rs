//! How the operations' questions are worded and asked.

use super::ui::Ui;
use crate::install::{Dialog, Difference};
use crate::state::consent::Item;
use crate::sys::Progress;

impl Dialog for Ui {
    fn approved_setting(&self, pack: &str, change: &str) {
        self.approval(&format!("{pack}: {change}"));
    }

    fn show_difference(&self, difference: &Difference) {
        super::render::difference(self, difference);
    }

    fn approved(&self, item: &Item) {
        self.approval(&format!("{}: {}", item.capability, item.details.join("; ")));
        item.warnings.iter().for_each(|warning| self.warn(&format!("{}: {warning}", item.capability)));
    }
}
