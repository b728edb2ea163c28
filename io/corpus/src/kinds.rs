//! What a cell or a column holds, for the formats that have types.

use crate::record::Cell;

/// The narrowest type that holds some cells without changing any.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Null,
    Boolean,
    /// Whole numbers of up to 15 digits, which a float holds too.
    Whole,
    /// Whole numbers that need 64 bits, such as the ids of tweets.
    Long,
    Float,
    Date,
    Timestamp,
    /// Lists of strings.
    List,
    /// Other lists and objects, and numbers that no type holds.
    Json,
    Text,
}

impl Kind {
    pub fn of(cell: &Cell) -> Self {
        match cell {
            Cell::Delimited(_) | Cell::Text(_) => Self::Text,
            Cell::Float(_) => Self::Float,
            Cell::List(_) => Self::List,
            Cell::Moment(moment) => match (moment.contains('-'), moment.contains(':')) {
                (true, false) => Self::Date,
                (true, true) => Self::Timestamp,
                (false, _) => Self::Text,
            },
            Cell::Json(spelling) => match spelling.bytes().next() {
                Some(b'"') => Self::Text,
                Some(b'n') => Self::Null,
                Some(b't' | b'f') => Self::Boolean,
                Some(b'[') if serde_json::from_str::<Vec<String>>(spelling).is_ok() => Self::List,
                Some(b'[' | b'{') => Self::Json,
                _ => Self::of_number(spelling),
            },
        }
    }

    fn of_number(spelling: &str) -> Self {
        if let Ok(whole) = spelling.parse::<i64>() {
            return if whole.unsigned_abs() < 10_u64.pow(15) { Self::Whole } else { Self::Long };
        }
        let mantissa = spelling.split(['e', 'E']).next().unwrap_or(spelling);
        let digits = mantissa.trim_matches(['-', '0', '.']).replace('.', "").len();
        // Seventeen digits are what a float takes to print; more would be lost.
        let fits = |number: f64| digits == 0 || (digits <= 17 && number.is_normal());
        let is_float = spelling.contains(['.', 'e', 'E']) && spelling.parse().is_ok_and(fits);
        if is_float { Self::Float } else { Self::Json }
    }

    /// The kind that holds the cells of both.
    pub fn join(self, other: Self) -> Self {
        let widen = |narrow, wide| match (narrow, wide) {
            (Self::Null, _)
            | (Self::Whole, Self::Long | Self::Float)
            | (Self::Date, Self::Timestamp) => Some(wide),
            _ => (narrow == wide).then_some(wide),
        };
        widen(self, other).or(widen(other, self)).unwrap_or(Self::Text)
    }
}
