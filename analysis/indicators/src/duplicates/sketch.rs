//! What is kept of a text to find its duplicates by.

use std::cmp::Ordering;
use std::sync::LazyLock;

use textassay_core::{is_emoji, random, words};
use unicode_segmentation::UnicodeSegmentation;

/// Two texts are near duplicates if their sets of word pairs have this Jaccard similarity.
pub const NEAR: f64 = 0.75;

/// Two texts are compared if all MinHash values of one band agree. With these numbers that holds
/// for 99.8% of the pairs that are just near enough, and for more of the nearer ones.
pub const BANDS: usize = 16;
const BAND: usize = 4;

/// The key of a row that takes no part.
pub const ABSENT: u64 = 0;

pub struct Sketch {
    /// The hash of the whole text, and then of each band.
    pub keys: [u64; 1 + BANDS],
    /// The hashes of the pairs of neighbouring words, sorted and distinct.
    pub pairs: Vec<u32>,
}

impl Sketch {
    /// `written` is the text as it stands in the corpus, and `read` what a reader sees of it.
    pub fn new(written: &str, read: &str) -> Self {
        let (mut keys, pairs) = ([ABSENT; 1 + BANDS], pairs(read));
        if !written.trim().is_empty() {
            keys[0] = random::hash(0, written.as_bytes()).max(1);
        }
        if !pairs.is_empty() {
            for (key, band) in keys[1..].iter_mut().zip(min_hash(&pairs).chunks(BAND)) {
                let fold = |hash, least: &u32| random::hash(hash, &least.to_le_bytes());
                *key = band.iter().fold(0, fold).max(1);
            }
        }
        Self { keys, pairs }
    }
}

/// Numbers and emoji count as words here, and links and handles do not. A lone word is its own pair.
fn pairs(text: &str) -> Vec<u32> {
    let mut hashes = Vec::new();
    for chunk in words::chunks(text).map(|chunk| &text[chunk]) {
        let hash = |text| random::hash(0, words::Word { start: 0, text }.key().as_bytes());
        if chunk.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            hashes.push(hash(chunk));
        } else if !chunk.starts_with('@') && !chunk.contains("://") {
            hashes.extend(chunk.unicode_words().map(hash));
            hashes.extend(chunk.matches(is_emoji).map(hash));
        }
    }
    let mut pairs: Vec<u32> = match hashes[..] {
        [word] => vec![word as u32],
        _ => hashes.windows(2).map(|two| (two[0] >> 32 ^ two[1]) as u32).collect(),
    };
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

fn min_hash(pairs: &[u32]) -> [u32; BANDS * BAND] {
    // A product with an odd number permutes the hashes.
    static FACTORS: LazyLock<[u32; BANDS * BAND]> = LazyLock::new(|| {
        std::array::from_fn(|at| random::derive(0, "permutation", &[at as u64]) as u32 | 1)
    });
    let (factors, mut least) = (*FACTORS, [u32::MAX; BANDS * BAND]);
    for pair in pairs {
        for (least, factor) in least.iter_mut().zip(factors) {
            *least = (*least).min(pair.wrapping_mul(factor));
        }
    }
    least
}

/// Whether two sorted sets are near enough.
pub fn are_near(left: &[u32], right: &[u32]) -> bool {
    // The similarity is reached if, and only if, no more than this many lie in one set alone.
    let allowed = ((left.len() + right.len()) as f64 * (1.0 - NEAR) / (1.0 + NEAR)) as usize;
    let (mut i, mut j, mut apart) = (0, 0, 0);
    while i < left.len() && j < right.len() && apart <= allowed {
        let order = left[i].cmp(&right[j]);
        i += usize::from(order != Ordering::Greater);
        j += usize::from(order != Ordering::Less);
        apart += usize::from(order != Ordering::Equal);
    }
    apart + (left.len() - i) + (right.len() - j) <= allowed
}
