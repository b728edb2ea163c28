//! What marks a table as a sheet for a person to label.

/// The sheet's column for the person to fill in.
pub const LABEL_COLUMN: &str = "audit_label";
/// The sheet's column that ties each row to the corpus.
pub const ID_COLUMN: &str = "audit_id";

/// What a person writes for a multi-label row that has no class, since an empty cell is a row
/// that was not labelled.
pub const NO_CLASS: &str = "none";

const CHOSEN: &str = "chosen-";

/// The id of a row that was chosen for what it teaches, and not at random. `row` counts from 1.
pub fn chosen_id(row: usize) -> String {
    format!("{CHOSEN}r{row}")
}

/// Whether an id is such a one.
pub fn is_chosen(id: &str) -> bool {
    id.trim().to_ascii_lowercase().starts_with(CHOSEN)
}

/// How the id ends of a row that was drawn within a group, of which a small one gets as many as a large one.
pub const GROUPED: &str = "-by";

/// Whether a row with this id is as likely as any other to be on its sheet.
pub fn is_random(id: &str) -> bool {
    !is_chosen(id) && !id.trim().to_ascii_lowercase().ends_with(GROUPED)
}
