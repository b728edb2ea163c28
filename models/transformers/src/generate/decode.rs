//! Writing many texts at once, a token at a time.

use rayon::prelude::*;
use textassay_core::Result;
use textassay_core::random::{Generator, generator};

use super::cache::Sequence;
use crate::ops::Dense;

/// The most tokens, read or yet to be written, of the texts in progress. It bounds the cache.
const TOKENS: usize = 12_288;

/// The most texts in progress. It bounds the logits.
const TEXTS: usize = 256;

/// A model that predicts the next token.
pub trait Decoder {
    /// A sequence for each prompt, ready for its first step.
    fn start(&self, prompts: &[&[u32]]) -> Vec<Sequence>;

    /// Reads each sequence's new tokens, and gives the logits of its next: `[sequences, vocabulary]`.
    fn step(&self, sequences: &mut [Sequence]) -> Result<Dense>;
}

/// One text to write.
pub struct Job {
    pub prompt: Vec<u32>,
    /// The most tokens to write. At 0 the model is not asked.
    pub limit: usize,
    pub seed: u64,
}

/// A job in progress.
pub struct Draft {
    /// The job's place in the list.
    pub job: usize,
    pub written: Vec<u32>,
    pub random: Generator,
}

/// The tokens written for each job. `next` chooses a draft's token from the logits, or ends it.
pub fn decode(
    model: &impl Decoder,
    jobs: &[Job],
    next: impl Fn(&mut Draft, &mut [f32]) -> Option<u32> + Sync,
) -> Result<Vec<Vec<u32>>> {
    let cost = |job: usize| jobs[job].prompt.len() + jobs[job].limit;
    // The longest go first, so that few steps are left to make for a near-empty batch.
    let mut waiting: Vec<_> = (0..jobs.len()).filter(|&job| jobs[job].limit > 0).collect();
    waiting.sort_by_key(|&job| jobs[job].limit);
    let mut finished = vec![Vec::new(); jobs.len()];
    let (mut drafts, mut sequences) = (Vec::<Draft>::new(), Vec::new());
    while !(waiting.is_empty() && drafts.is_empty()) {
        let mut used: usize = drafts.iter().map(|draft| cost(draft.job)).sum();
        // Starting costs a pass over the weights, so jobs join in large groups.
        if !waiting.is_empty() && used <= TOKENS / 2 && drafts.len() <= TEXTS / 2 {
            let mut prompts = Vec::new();
            while let Some(job) = waiting.pop_if(|_| used < TOKENS && drafts.len() < TEXTS) {
                used += cost(job);
                prompts.push(&jobs[job].prompt[..]);
                drafts.push(Draft { job, written: Vec::new(), random: generator(jobs[job].seed) });
            }
            sequences.extend(model.start(&prompts));
        }
        let mut logits = model.step(&mut sequences)?;
        let vocabulary = logits.columns();
        let rows = drafts.par_iter_mut().zip(logits.values_mut().par_chunks_mut(vocabulary));
        let tokens: Vec<_> = rows.map(|(draft, logits)| next(draft, logits)).collect();
        for (place, token) in tokens.into_iter().enumerate().rev() {
            let draft = &mut drafts[place];
            draft.written.extend(token);
            sequences[place].tokens.extend(token);
            if token.is_none() || draft.written.len() == jobs[draft.job].limit {
                let draft = drafts.swap_remove(place);
                sequences.swap_remove(place);
                finished[draft.job] = draft.written;
            }
        }
    }
    Ok(finished)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its one logit is its last token plus one.
    struct Counter;

    impl Decoder for Counter {
        fn start(&self, prompts: &[&[u32]]) -> Vec<Sequence> {
            prompts.iter().map(|prompt| Sequence::new(prompt, 0)).collect()
        }

        fn step(&self, sequences: &mut [Sequence]) -> Result<Dense> {
            assert!(sequences.len() <= TEXTS);
            let next = |one: &Sequence| one.tokens[one.tokens.len() - 1] as f32 + 1.0;
            Ok(Dense::new(sequences.iter().map(next).collect(), 1))
        }
    }

    #[test]
    fn jobs_that_join_and_leave_a_batch_keep_their_own_tokens() {
        let limit = |job: u32| if job == 7 { 2 * TOKENS } else { job as usize % 9 };
        let jobs: Vec<_> =
            (0..1000).map(|job| Job { prompt: vec![job], limit: limit(job), seed: 0 }).collect();
        let goes_on = |token: &u32| !token.is_multiple_of(50);
        let written = decode(&Counter, &jobs, |_, logits| Some(logits[0] as u32).filter(goes_on));
        for (job, written) in (0..).zip(written.unwrap()) {
            let expected = (job + 1..).take(limit(job)).take_while(goes_on);
            assert_eq!(written, expected.collect::<Vec<_>>());
        }
    }
}
