//! A text as words, in as many overlapping windows as it takes.

use std::ops::Range;

use textassay_core::{Error, ErrorContext, Result, pieces};
use tokenizers::ModelWrapper;
use unicode_segmentation::UnicodeSegmentation;

use super::{Input, Window};

/// About the bytes that are tokenised at once. The library takes a hundred times that in memory.
const PIECE: usize = 32 << 10;

/// A text that is ready for a token classifier.
pub struct Segmented {
    /// The bytes of each word.
    pub words: Vec<Range<usize>>,
    pub excerpts: Vec<Excerpt>,
}

/// One window of a text.
pub struct Excerpt {
    /// With the special tokens, and any pair.
    pub sequence: Vec<u32>,
    /// The place in it of the first token of each word that it answers for. Each word has one excerpt,
    /// and they are in order.
    pub firsts: Vec<usize>,
}

/// The windows over so many tokens, each with the part that it answers for. A token has an eighth of
/// the `room` on either side of it, if the text does.
fn windows(tokens: usize, room: usize) -> Vec<[Range<usize>; 2]> {
    let (margin, mut windows, mut done) = (room / 8, Vec::new(), 0usize);
    while done < tokens {
        let end = tokens.min(done.saturating_sub(margin) + room);
        let answered = if end == tokens { end } else { end - margin };
        windows.push([end.saturating_sub(room)..end, done..answered]);
        done = answered;
    }
    windows
}

impl Window {
    /// The words of the text, and the sequences that cover them. Each of those holds the pair too.
    pub fn segment(&self, Input { text, pair }: Input) -> Result<Segmented> {
        let (frame, (tokens, words)) = (&self.frame, self.words(text)?);
        let mut after = Vec::new();
        if let Some(pair) = pair {
            after.extend(&frame.middle);
            after.extend(self.tokens_at_ends(pair)?.0.into_iter().take(self.size / 4));
        }
        after.extend(&frame.close);
        let room = self.size.checked_sub(frame.open.len() + after.len()).filter(|&room| room > 0);
        let room = room.with_context(|| format!("a `window` of {} has no room", self.size))?;

        let (words, firsts): (Vec<_>, Vec<usize>) = words.into_iter().unzip();
        let mut excerpts = Vec::new();
        for [read, answered] in windows(tokens.len(), room) {
            let [start, end] =
                [answered.start, answered.end].map(|edge| firsts.partition_point(|&at| at < edge));
            let places = firsts[start..end].iter().map(|at| frame.open.len() + at - read.start);
            let (firsts, sequence) =
                (places.collect(), [&frame.open, &tokens[read], &after].concat());
            self.check_known(&sequence)?;
            excerpts.push(Excerpt { sequence, firsts });
        }
        Ok(Segmented { words, excerpts })
    }

    /// The tokens of `text`, and for each word its bytes and the position of its first token.
    #[expect(clippy::type_complexity, reason = "it is taken apart at once")]
    fn words(&self, text: &str) -> Result<(Vec<u32>, Vec<(Range<usize>, usize)>)> {
        // Other tokenizers may take all that stands between two spaces for one word.
        let parts_punctuation = matches!(self.tokenizer.get_model(), ModelWrapper::WordPiece(_));
        let (mut tokens, mut words) = (Vec::new(), Vec::<(Range<usize>, usize)>::new());
        for (offset, piece) in pieces(text, PIECE) {
            let encoding = self.tokenizer.encode(piece, false).map_err(Error::from_boxed)?;
            let mut bounds = Vec::new();
            if !parts_punctuation {
                bounds.extend(piece.split_word_bound_indices().map(|(at, _)| at));
            }
            let mut last_word = None;
            for ((token, &(start, end)), word) in
                encoding.get_ids().iter().zip(encoding.get_offsets()).zip(encoding.get_word_ids())
            {
                let (start, end) =
                    (piece.floor_char_boundary(start), piece.ceil_char_boundary(end));
                let covered = piece.get(start..end).unwrap_or_default();
                let (start, length) = (end - covered.trim_start().len(), covered.trim().len());
                // A tokenizer that strips accents leaves a final combining mark out of its offsets.
                let mut ends = piece[start..].grapheme_indices(true).map(|(at, it)| at + it.len());
                let length =
                    if length == 0 { 0 } else { ends.find(|&it| it >= length).unwrap_or(length) };
                let is_new = last_word != Some(word) || bounds.binary_search(&start).is_ok();
                let (bytes, own) = (offset + start..offset + start + length, self.plain(token));
                match words.last_mut() {
                    _ if bytes.is_empty() || own.is_empty() => {}
                    // Several tokens may share one character.
                    Some((last, _)) if !is_new || bytes.start < last.end => {
                        last.end = last.end.max(bytes.end);
                    }
                    _ => {
                        words.push((bytes, tokens.len()));
                        last_word = Some(word);
                    }
                }
                tokens.extend(own);
            }
        }
        Ok((tokens, words))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_token_is_answered_once_by_a_window_that_holds_its_neighbours() {
        for (tokens, room) in [(0, 8), (5, 8), (8, 8), (9, 8), (1000, 62), (7, 1)] {
            let mut answered = Vec::new();
            for [read, own] in windows(tokens, room) {
                assert_eq!(read.len(), room.min(tokens));
                assert!(read.start <= own.start.saturating_sub(room / 8));
                assert!(read.end >= tokens.min(own.end + room / 8));
                answered.extend(own);
            }
            assert_eq!(answered, Vec::from_iter(0..tokens));
        }
    }
}
