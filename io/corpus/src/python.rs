//! Nested values as Python prints them, which is how pandas saves such a cell to a CSV. NumPy's arrays,
//! which have no commas, and PostgreSQL's, which have few quotes, are read too.

use serde_json::{Map, Number, Value};

/// As in JSON, deeper nesting is refused.
const DEEPEST: usize = 128;

/// The value that `text` spells in JSON, or else as a list, tuple, set or dictionary in Python.
pub(crate) fn json_or_python(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| collection(text))
}

pub(crate) fn collection(text: &str) -> Option<Value> {
    let mut parser = Parser(text.trim());
    let value = parser.0.starts_with(['[', '(', '{']).then(|| parser.value(0))??;
    parser.0.is_empty().then_some(value)
}

/// The text that is still to be read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.0) = self.0.split_at_checked(length)?;
        Some(taken)
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        self.0 = self.0.trim_start();
        match self.0.chars().next().filter(|_| depth < DEEPEST)? {
            quote @ ('\'' | '"') => self.string(quote).map(Value::String),
            '[' => self.items('[', ']', depth),
            '(' => self.items('(', ')', depth),
            '{' => self.items('{', '}', depth),
            _ => self.bare(depth),
        }
    }

    /// An object if the items have keys. Otherwise a list, without the named arguments of a call.
    fn items(&mut self, open: char, close: char, depth: usize) -> Option<Value> {
        let (mut list, mut object) = (Vec::new(), Map::new());
        self.eat(open);
        while !self.eat(close) {
            let start = self.0;
            let item = self.value(depth + 1)?;
            let spelling = start[..start.len() - self.0.len()].trim();
            if open == '{' && self.eat(':') {
                object.insert(item.as_str().unwrap_or(spelling).into(), self.value(depth + 1)?);
            } else if self.eat('=') {
                self.value(depth + 1)?;
            } else {
                // In PostgreSQL's braces, `None` is a name like any other.
                list.push(if open == '{' && spelling == "None" { spelling.into() } else { item });
            }
            self.eat(',');
        }
        match (list.is_empty(), object.is_empty()) {
            (_, true) => Some(list.into()),
            (true, false) => Some(object.into()),
            (false, false) => None,
        }
    }

    fn string(&mut self, quote: char) -> Option<String> {
        let mut string = String::new();
        self.eat(quote);
        loop {
            string += self.take(self.0.find([quote, '\\'])?)?;
            if self.take(1)? != "\\" {
                return Some(string);
            }
            let escape = self.0.chars().next()?;
            self.take(escape.len_utf8());
            let mut coded = |digits| {
                let code = u32::from_str_radix(self.take(digits)?, 16).ok()?;
                Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
            };
            string.push(match escape {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => coded(2)?,
                'u' => coded(4)?,
                'U' => coded(8)?,
                other => other,
            });
        }
    }

    /// A number, a constant, a name, bytes, or a call such as `np.float64(1.5)`.
    fn bare(&mut self, depth: usize) -> Option<Value> {
        let start = self.0;
        if let Some(quote @ ('\'' | '"')) = start.strip_prefix('b').and_then(|it| it.chars().next())
        {
            self.eat('b');
            return self.string(quote).map(Value::String);
        }
        let is_mark = |c: char| ",:=()[]{}".contains(c);
        let (first, rest) = start.split_at(start.find(|c: char| is_mark(c) || c.is_whitespace())?);
        let is_number_next =
            rest.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let word = match first.parse::<f64>() {
            _ if start.starts_with('<') => &start[..=start.find('>')?],
            _ if first.is_empty() => return None,
            Ok(_) if is_number_next => first,
            _ => start[..start.find(is_mark)?].trim_end(),
        };
        self.take(word.len());
        if self.0.starts_with('(') {
            let arguments = self.items('(', ')', depth)?;
            return Some(match arguments.as_array().map(Vec::as_slice) {
                Some([only]) => only.clone(),
                _ => start[..start.len() - self.0.len()].into(),
            });
        }
        Some(match word {
            "None" | "null" | "nan" | "NaT" | "<NA>" => Value::Null,
            "True" | "False" => (word == "True").into(),
            // A number whose spelling would change, as that of `2.50` would, stays as it is written.
            _ => match word.parse::<Number>() {
                Ok(number) if word == format!("{number}").as_str() => number.into(),
                _ => word.into(),
            },
        })
    }
}
