//! Attention over sequences of any lengths, which never holds all the scores.
//!
//! A block of threads has up to [`BLOCK`] queries of one sequence, and one head.

mod scalar;
mod tiles;

use std::sync::{Arc, OnceLock};

use burn::tensor::DType;
use cubecl::prelude::*;
use textassay_kernels::attention::Asking;
use textassay_kernels::dropout::Mask;

use super::Buffer;
use super::copy::has_async_copy;
use super::elementwise::{Dropout, dropout_arg};
use super::hardware::{TILE, multiplies_tiles};

const BLOCK: usize = 64;

/// The sequences of a batch. Their tables are sent to the device once, for all layers.
pub struct Batch {
    sequences: Vec<Asking>,
    query_blocks: OnceLock<Buffer>,
    key_blocks: OnceLock<Buffer>,
}

impl Batch {
    pub fn new(sequences: impl Iterator<Item = Asking>) -> Arc<Self> {
        let (query_blocks, key_blocks) = Default::default();
        Arc::new(Self { sequences: sequences.collect(), query_blocks, key_blocks })
    }

    fn queries(&self) -> usize {
        self.sequences.iter().map(|sequence| sequence.queries.len()).sum()
    }

    /// A [`Block`] for each run of queries, or of keys.
    fn blocks(&self, of_keys: bool, beside: &Buffer) -> &Buffer {
        let table = || {
            let (mut rows, mut out) = (Vec::new(), 0);
            for Asking { queries, keys, position } in &self.sequences {
                let (own, other) = if of_keys { (keys, queries) } else { (queries, keys) };
                for at in (0..own.len()).step_by(BLOCK) {
                    let count = BLOCK.min(own.len() - at);
                    let [position, out] =
                        if of_keys { [at, out] } else { [position + at, out + at] };
                    rows.push([own.start + at, count, other.start, other.len(), position, out]);
                }
                out += queries.len();
            }
            beside.table(rows.into_iter())
        };
        if of_keys { &self.key_blocks } else { &self.query_blocks }.get_or_init(table)
    }
}

/// A run of queries and the keys that they weigh, or the other way round.
#[derive(CubeType)]
struct Block {
    first: usize,
    count: usize,
    first_other: usize,
    others: usize,
    /// The position of the run's first member.
    position: usize,
    /// The row of the output that belongs to the first of the queries.
    out: usize,
    head: usize,
}

#[cube]
fn own_block(table: &[u32]) -> Block {
    let at = CUBE_POS_X as usize * 6;
    Block {
        first: table[at] as usize,
        count: table[at + 1] as usize,
        first_other: table[at + 2] as usize,
        others: table[at + 3] as usize,
        position: table[at + 4] as usize,
        out: table[at + 5] as usize,
        head: CUBE_POS_Y as usize,
    }
}

/// What a kernel is told. Lengths of rows are in vectors.
#[derive(CubeLaunch, CubeType)]
struct Setup {
    heads: usize,
    query_columns: usize,
    memory_columns: usize,
    /// Half the length of a row of offsets, rounded down.
    reach: usize,
    /// How far past its own position a query sees.
    foresight: usize,
    scale: f32,
    dropout: Dropout,
    #[cube(comptime)]
    is_async: bool,
}

#[cube]
impl Setup {
    /// Where a head's query or key begins. The value lies `heads × size` past the key.
    fn head_at(&self, row: usize, head: usize, size: usize, #[comptime] is_query: bool) -> usize {
        if is_query {
            row * self.query_columns + head * size
        } else {
            (row + 1) * self.memory_columns - 2 * self.heads * size + head * size
        }
    }

    /// For a member of a block and one of its others: the number of the query's head in the output,
    /// and what dropout multiplies their weight by.
    fn pair(
        &self,
        block: &Block,
        own: usize,
        other: usize,
        #[comptime] of_queries: bool,
    ) -> (usize, f32) {
        let query = if of_queries { own } else { other };
        let row = if of_queries { block.first + own } else { block.first_other + other };
        let key = if of_queries { other } else { block.position + own };
        let kept = self.dropout.factor(row * self.heads + block.head, key);
        ((block.out + query) * self.heads + block.head, kept)
    }

    /// Where the bias for the key at position 0 lies among the offsets.
    fn offset_at(&self, head: usize, position: usize) -> usize {
        head * (2 * self.reach + 1) + self.reach - position
    }
}

/// The part of the input whose gradient a kernel finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Part {
    Queries,
    Keys,
    Values,
    /// Only the kernel for matrix units has the registers for both.
    KeysAndValues,
}

/// One layer's attention.
pub struct Attention {
    /// Each row begins with a query.
    pub queries: Buffer,
    /// Each row ends with a key and a value. It may be the same matrix.
    pub memory: Buffer,
    pub batch: Arc<Batch>,
    /// The length of a query, with all its heads.
    pub width: usize,
    pub heads: usize,
    /// What each product of a query and a key is multiplied by.
    pub scale: f32,
    /// Whether later keys are hidden.
    pub causal: bool,
    /// For each head, what a score gains by its key's offset from the query, with 0 in the middle.
    pub offsets: Option<Buffer>,
    /// Dropout of the weights. Its row for a query is `token × heads + head`.
    pub mask: Option<Mask>,
}

impl Attention {
    fn head_size(&self) -> usize {
        self.width / self.heads
    }

    fn vector_size(&self) -> usize {
        self.queries.vector_size(self.head_size()).min(4)
    }

    fn setup(&self) -> SetupLaunch {
        SetupLaunch::new(
            self.heads,
            self.queries.columns() / self.vector_size(),
            self.memory.columns() / self.vector_size(),
            self.offsets.as_ref().map_or(0, |offsets| offsets.columns() / 2),
            if self.causal { 0 } else { self.memory.rows() },
            self.scale,
            dropout_arg(self.mask),
            has_async_copy(self.queries.client()),
        )
    }

    /// Whether the kernels for matrix units can do it.
    fn takes_tiles(&self) -> bool {
        let (x, size) = (&self.queries, self.head_size());
        let fits = size.is_multiple_of(TILE) && size <= BLOCK && self.vector_size() == 4;
        fits && multiplies_tiles(x.client(), x.dtype())
    }

    fn threads(&self) -> CubeDim {
        CubeDim::new_1d(if self.takes_tiles() { tiles::THREADS } else { BLOCK } as u32)
    }

    fn grid(&self, blocks: &Buffer) -> CubeCount {
        CubeCount::Static(blocks.rows() as u32, self.heads as u32, 1)
    }

    /// `[queries, width]`, and for each of their heads the logarithm of the softmax's divisor.
    pub fn forward(&self) -> [Buffer; 2] {
        let (x, rows, size) = (&self.queries, self.batch.queries(), self.head_size());
        if let Some(reach) = self.offsets.as_ref().map(|offsets| offsets.columns() / 2) {
            let is_near = |Asking { queries, keys, position }: &Asking| {
                (position + queries.len()).max(keys.len()) <= reach + 1
            };
            assert!(self.batch.sequences.iter().all(is_near), "a sequence outruns the offsets");
        }
        let out = x.blank([rows, self.width], x.dtype());
        let divisors = x.blank([rows, self.heads], DType::F32);
        let blocks = self.batch.blocks(false, x);
        let launch = match self.takes_tiles() {
            true => tiles::tile_attention::launch_unchecked,
            false => scalar::scalar_attention::launch_unchecked,
        };
        // SAFETY: the blocks name only rows of the queries and of the memory, and rows of the
        // outputs, which were made to fit. Every position is within the reach of the offsets.
        unsafe {
            launch(
                x.client(),
                self.grid(blocks),
                self.threads(),
                self.vector_size(),
                x.arg(),
                self.memory.arg(),
                blocks.arg(),
                self.offsets.as_ref().map(Buffer::arg).into(),
                out.arg(),
                divisors.arg(),
                self.setup(),
                size / self.vector_size(),
                x.element(),
            );
        }
        [out, divisors]
    }

    /// The gradient of the queries, keys and values, which must be one matrix, with neither
    /// offsets nor hidden keys. `forward` is what that method gave.
    pub fn backward(&self, forward: &[Buffer; 2], gradient: &Buffer) -> Buffer {
        let (x, [out, divisors]) = (&self.queries, forward);
        let (size, head) = (self.vector_size(), self.head_size() / self.vector_size());
        // A token that does not ask has no gradient for its query.
        let result = if out.rows() == x.rows() { x.blank_like(x.dtype()) } else { x.zeros_like() };
        let (means, (grid, block)) = (divisors.blank_like(DType::F32), x.threads(divisors.len()));
        let [out, slopes, found] = [out, gradient, &means].map(Buffer::arg);
        scalar::means::launch(
            x.client(),
            grid,
            block,
            size,
            out,
            slopes,
            found,
            means.len(),
            head,
            x.element(),
        );
        let launch = match self.takes_tiles() {
            true => tiles::tile_gradient::launch_unchecked,
            false => scalar::scalar_gradient::launch_unchecked,
        };
        let parts: &[_] = match self.takes_tiles() {
            true => &[Part::Queries, Part::KeysAndValues],
            false => &[Part::Queries, Part::Keys, Part::Values],
        };
        for &part in parts {
            let blocks = self.batch.blocks(part != Part::Queries, x);
            // SAFETY: as in `forward`; the gradient has the output's shape.
            unsafe {
                launch(
                    x.client(),
                    self.grid(blocks),
                    self.threads(),
                    size,
                    x.arg(),
                    blocks.arg(),
                    gradient.arg(),
                    divisors.arg(),
                    means.arg(),
                    result.arg(),
                    self.setup(),
                    head,
                    part,
                    x.element(),
                );
            }
        }
        result
    }
}
