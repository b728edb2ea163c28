//! The tables of parameters, and the three sparse products that training consists of.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, Simd, SimdOp};
use textassay_kernels::vector::{MOST_LANES, across_lanes};

/// The most that the learning rate times a row's predictions in one batch may come to. The
/// gradients of a batch do not see each other's effect, so a very frequent row would overshoot.
const MOST_LOAD: f32 = 4.0;

/// How many links ahead a row is fetched into the cache.
const AHEAD: usize = 8;

/// Joins a row of a table to one of a slice's hidden vectors.
#[derive(Clone, Copy)]
pub struct Link {
    pub row: u32,
    pub hidden: u32,
    pub weight: f32,
    /// The predictions that it takes part in.
    pub load: f32,
}

/// A matrix whose rows start on cache lines, and are padded with zeros to whole ones.
#[derive(Default)]
pub struct Rows {
    values: Vec<f32>,
    start: usize,
    width: usize,
}

impl Rows {
    /// Makes it so many rows of zeros.
    pub fn reset(&mut self, rows: usize, dimensions: usize) {
        self.width = dimensions.next_multiple_of(MOST_LANES);
        self.values.clear();
        self.values.resize(rows * self.width + MOST_LANES, 0.0);
        self.start = self.values.as_ptr().align_offset(4 * MOST_LANES).min(MOST_LANES);
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> &[f32] {
        &self.values[self.start + row as usize * self.width..][..self.width]
    }

    #[inline(always)]
    fn row_mut(&mut self, row: u32) -> &mut [f32] {
        &mut self.values[self.start + row as usize * self.width..][..self.width]
    }
}

/// Rows that are dealt out to shards, so that each thread can update its own. How many shards there
/// are changes no result, since every row gets its updates in the same order.
pub struct Table {
    shards: Vec<Shard>,
    /// The low bits of a row's number choose its shard.
    bits: u32,
}

struct Shard {
    rows: Rows,
    /// For each row, its predictions in the batch that is being applied.
    loads: Vec<f32>,
}

/// What one slice of a batch adds to a table: for each link, a vector times its weight.
#[derive(Default)]
pub struct Updates {
    /// For each shard, links whose rows are numbered within it.
    by_shard: Vec<Vec<Link>>,
    pub vectors: Rows,
}

impl Table {
    /// Each row starts as zeros, which `fill` may change.
    pub fn new(rows: usize, dimensions: usize, fill: impl Fn(u32, &mut [f32]) + Sync) -> Self {
        let bits = rayon::current_num_threads().next_power_of_two().ilog2();
        let shard = |number: u32| {
            let length = rows.div_ceil(1 << bits);
            let mut shard = Shard { rows: Rows::default(), loads: vec![0.0; length] };
            shard.rows.reset(length, dimensions);
            for row in 0..length as u32 {
                fill(row << bits | number, &mut shard.rows.row_mut(row)[..dimensions]);
            }
            shard
        };
        Self { shards: (0..1 << bits).into_par_iter().map(shard).collect(), bits }
    }

    #[inline(always)]
    pub fn row(&self, row: u32) -> &[f32] {
        self.shards[row as usize & (self.shards.len() - 1)].rows.row(row >> self.bits)
    }

    /// Adds each link's row, times its weight, to its row of `sums`.
    pub fn gather(&self, links: &[Link], sums: &mut Rows) {
        Gather(self, links, sums).dispatch();
    }

    /// Sets `scores` to the dot product of each link's row and hidden vector.
    pub fn score(&self, links: &[Link], hidden: &Rows, scores: &mut Vec<f32>) {
        scores.resize(links.len(), 0.0);
        Score(self, links, hidden, scores).dispatch();
    }

    /// Makes these the links of `updates`.
    pub fn sort(&self, links: impl Iterator<Item = Link>, updates: &mut Updates) {
        updates.by_shard.resize(self.shards.len(), Vec::new());
        updates.by_shard.iter_mut().for_each(Vec::clear);
        for link in links {
            let shard = link.row as usize & (self.shards.len() - 1);
            updates.by_shard[shard].push(Link { row: link.row >> self.bits, ..link });
        }
    }

    /// Takes one step of gradient descent, with the `updates` of a whole batch.
    pub fn apply(&mut self, updates: &[&Updates], rate: f32) {
        self.shards.par_iter_mut().enumerate().for_each(|(number, shard)| {
            let links = || updates.iter().flat_map(|it| &it.by_shard[number]);
            links().for_each(|link| shard.loads[link.row as usize] += link.load);
            for updates in updates {
                Scatter(shard, &updates.by_shard[number], &updates.vectors, rate).dispatch();
            }
            links().for_each(|link| shard.loads[link.row as usize] = 0.0);
        });
    }
}

#[inline(always)]
fn add_scaled<I: Isa>(isa: I, sum: &mut [f32], weight: f32, row: &[f32]) {
    let (ops, lanes) = (isa.f32(), isa.f32().len());
    for (sum, row) in sum.chunks_exact_mut(lanes).zip(row.chunks_exact(lanes)) {
        ops.store(ops.mul_add(ops.splat(weight), ops.load(row), ops.load(sum)), sum);
    }
}

/// Fetches the row of a later link into the cache, unless the link before that has the same.
#[inline(always)]
fn prefetch<'a, I: Isa>(isa: I, links: &[Link], at: usize, row: impl FnOnce(u32) -> &'a [f32]) {
    if let Some([before, later]) = links.get(at + AHEAD..at + AHEAD + 2)
        && before.row != later.row
    {
        for line in row(later.row).chunks_exact(MOST_LANES) {
            isa.f32().prefetch(line.as_ptr());
        }
    }
}

struct Gather<'a>(&'a Table, &'a [Link], &'a mut Rows);

impl SimdOp for Gather<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self(table, links, sums) = self;
        for (at, link) in links.iter().enumerate() {
            prefetch(isa, links, at, |row| table.row(row));
            add_scaled(isa, sums.row_mut(link.hidden), link.weight, table.row(link.row));
        }
    }
}

struct Score<'a>(&'a Table, &'a [Link], &'a Rows, &'a mut [f32]);

impl SimdOp for Score<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self(table, links, hidden, scores), ops) = (self, isa.f32());
        for (at, (link, score)) in links.iter().zip(scores).enumerate() {
            prefetch(isa, links, at, |row| table.row(row));
            let (row, hidden, mut sum) = (table.row(link.row), hidden.row(link.hidden), ops.zero());
            for (a, b) in row.chunks_exact(ops.len()).zip(hidden.chunks_exact(ops.len())) {
                sum = ops.mul_add(ops.load(a), ops.load(b), sum);
            }
            *score = across_lanes(isa, sum, false).to_array()[0];
        }
    }
}

struct Scatter<'a>(&'a mut Shard, &'a [Link], &'a Rows, f32);

impl SimdOp for Scatter<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self(Shard { rows, loads }, links, vectors, rate) = self;
        for (at, link) in links.iter().enumerate() {
            prefetch(isa, links, at, |row| rows.row(row));
            let step = link.weight * rate.min(MOST_LOAD / loads[link.row as usize]);
            add_scaled(isa, rows.row_mut(link.row), step, vectors.row(link.hidden));
        }
    }
}
